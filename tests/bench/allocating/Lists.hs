-- | Makes lists. Each line is the milliseconds of a counted turn, and of a plain one.
module Main (main) where

import Control.Monad (replicateM_)
import System.CPUTime (getCPUTime)
import System.PAPI
import Text.Printf (printf)

work :: IO Double
work = do
  began <- getCPUTime
  replicateM_ 2000 (applyNF (\top -> reverse [1 .. top]) (1000 :: Int))
  ended <- getCPUTime
  pure (fromIntegral (ended - began) / 1e9)
{-# NOINLINE work #-}

main :: IO ()
main = replicateM_ 40 $ do
  (counted, _) <- measure defaultOptions [papi_alloc_bytes] work
  work >>= printf "%f %f\n" counted
