-- | ALLOC_BYTES beside getAllocationCounter.
module Main (main) where

import Control.Concurrent
import Control.Exception (evaluate)
import Control.Monad (forever, replicateM_, void)
import Data.Int (Int64)
import System.Mem (getAllocationCounter)
import System.PAPI

work :: Integer -> IO ()
work n = replicateM_ 20 (applyNF (\top -> reverse [1 .. top]) n >> yield)
{-# NOINLINE work #-}

bytes :: IO a -> IO Int64
bytes action = sum <$> withCounters [papi_alloc_bytes] action

main :: IO ()
main = do
  -- Another thread allocates whenever this one yields.
  _ <- forkIO . forever $ applyNF (\top -> reverse [1 .. top]) (1000 :: Integer) >> yield
  action <- evaluate (work 10000)
  action
  before <- getAllocationCounter
  action
  after <- getAllocationCounter
  counted <- bytes action
  empty <- bytes (pure ())
  configureRegions defaultOptions [papi_alloc_bytes]
  let nest = region "outer" (region "empty" (pure ()) >> region "work" action)
  nest >> void takeRegions >> nest
  result <- regions
  let regionBytes path = sum (lookupRegion path result >>= lookupCount papi_alloc_bytes)
      paths = [["outer", "empty"], ["outer", "work"], ["outer"]]
  putStrLn . unwords . map show $ [before - after, counted, empty] ++ map regionBytes paths
