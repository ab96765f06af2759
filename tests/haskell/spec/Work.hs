-- | Work whose cost is known.
module Work (work, touch, sumTo, scramble) where

import Control.Monad (when)
import Data.Int (Int64)
import Data.List (foldl')
import Foreign.C.String (CString, withCAString)

foreign import ccall safe "workload_run" workloadRun :: CString -> Int64 -> IO Int64

-- | A workload of @workload.h@.
work :: String -> Int64 -> IO ()
work name size = do
  calls <- withCAString name (`workloadRun` size)
  when (calls < 0) (fail ("no workload is called " ++ name))

-- | Causes that many page faults.
touch :: Int64 -> IO ()
touch = work "touch"

-- | Pure work that grows in proportion to its argument.
sumTo :: Integer -> Integer
sumTo n = foldl' (+) 0 [1 .. n]
{-# NOINLINE sumTo #-}

-- | A loop that, once optimised, calls nothing.
scramble :: Int -> Int -> Int
scramble seed 0 = seed
scramble seed rounds = scramble (seed * 31 + rounds) (rounds - 1)
