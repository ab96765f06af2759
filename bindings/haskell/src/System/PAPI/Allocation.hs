-- | Gives the core the thread's allocation counter, less the binding's own allocations. Every call
-- that reads a counter must be inside 'ownWork'. See @allocations.c@.
module System.PAPI.Allocation
  ( ownWork,
    programWork,
    beginOwnWork,
    endOwnWork,
  )
where

import Control.Exception (onException)
import Control.Monad (when)
import Data.Int (Int64)
import Foreign.Storable (peek)
import GHC.Conc (getAllocationCounter)
import qualified System.PAPI.Foreign.Calls as C

tellCounter :: (Int64 -> IO ()) -> IO ()
tellCounter tell = do
  watchers <- peek C.allocationWatchers
  when (watchers > 0) (getAllocationCounter >>= tell)
{-# INLINE tellCounter #-}

-- Not inlined, so that no heap check of the caller's moves across them.
beginOwnWork, endOwnWork :: IO ()
beginOwnWork = tellCounter C.beginOwnWork
endOwnWork = tellCounter C.endOwnWork
{-# NOINLINE beginOwnWork #-}
{-# NOINLINE endOwnWork #-}

-- | Leaves out what an action allocates. It must stay on one Haskell thread.
ownWork :: IO a -> IO a
ownWork action = beginOwnWork *> action <* endOwnWork
{-# INLINE ownWork #-}

-- | Inside 'ownWork', runs the program's action and counts what that allocates.
programWork :: IO a -> IO a
programWork action = (endOwnWork *> action <* beginOwnWork) `onException` beginOwnWork
{-# INLINE programWork #-}
