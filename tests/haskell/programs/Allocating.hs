-- | ALLOC_BYTES beside getAllocationCounter.
module Main (main) where

import Control.Concurrent
import Control.Exception (evaluate)
import Control.Monad (forever, replicateM, replicateM_, void)
import Data.Int (Int64)
import Data.Maybe (catMaybes)
import Preempted (printWorstCounts)
import System.Environment (getArgs)
import System.Mem (getAllocationCounter)
import System.PAPI

work :: Integer -> IO ()
work n = replicateM_ 20 (applyNF (\top -> reverse [1 .. top]) n >> yield)
{-# NOINLINE work #-}

bytes :: IO a -> IO Int64
bytes action = sum <$> withCounters [papi_alloc_bytes] action

-- | What a set reads while the thread that it counts waits, after the action.
fromAnotherThread :: IO () -> IO Int64
fromAnotherThread action = withEventSet defaultOptions [papi_alloc_bytes] $ \set -> do
  [finished, wasRead, stopped] <- replicateM 3 newEmptyMVar
  let anotherSet = withEventSet defaultOptions [papi_alloc_bytes, papi_page_faults] pure
      counted = anotherSet >> action >> putMVar finished () >> takeMVar wasRead
  _ <- forkIO (whileCounting set counted >> putMVar stopped ())
  counts <- takeMVar finished >> readEventSet set
  sum (catMaybes counts) <$ (putMVar wasRead () >> takeMVar stopped)

main :: IO ()
main = getArgs >>= \scene -> if null scene then printCounts else printWorstCounts

printCounts :: IO ()
printCounts = do
  -- Another thread allocates whenever this one yields.
  _ <- forkIO . forever $ applyNF (\top -> reverse [1 .. top]) (1000 :: Integer) >> yield
  action <- evaluate (work 10000)
  action
  before <- getAllocationCounter
  action
  after <- getAllocationCounter
  counted <- bytes action
  empty <- bytes (pure ())
  live <- sequence [fromAnotherThread action | not rtsSupportsBoundThreads]
  configureRegions defaultOptions [papi_alloc_bytes]
  let nest = region "outer" (region "empty" (pure ()) >> region "work" action)
  nest >> void takeRegions >> nest
  result <- regions
  let regionBytes path = sum (lookupRegion path result >>= lookupCount papi_alloc_bytes)
      paths = [["outer", "empty"], ["outer", "work"], ["outer"]]
  putStrLn . unwords . map show $ [before - after, counted, empty] ++ map regionBytes paths ++ live
