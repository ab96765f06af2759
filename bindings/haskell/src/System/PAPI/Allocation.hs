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
import Data.Bool (bool)
import Foreign.Storable (peek)
import GHC.Conc (getAllocationCounter)
import qualified System.PAPI.Foreign.Calls as C

isWatched :: IO Bool
isWatched = (> 0) <$> peek C.allocationWatchers
{-# INLINE isWatched #-}

-- Not inlined, so that no heap check of the caller's moves across them. C hears of every beginning,
-- since that work may start the first count, after which the total must stand still.
beginOwnWork, endOwnWork :: IO ()
beginOwnWork = isWatched >>= bool (pure 0) getAllocationCounter >>= C.beginOwnWork
endOwnWork = isWatched >>= (`when` (getAllocationCounter >>= C.endOwnWork))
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
