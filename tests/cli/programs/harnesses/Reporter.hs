-- | A stand-in for tasty-bench, which Debian lacks. As there, a thread that reports is ready to run
-- while a benchmark is being measured.
module Main (main) where

import Control.Concurrent
import Control.Exception (evaluate)
import Control.Monad (forM)
import Data.List (stripPrefix)
import Data.Maybe (mapMaybe)
import System.CPUTime (getCPUTime)
import System.Environment (getArgs)
import System.Mem (performGC)
import System.Timeout (timeout)

work :: Int -> IO Int
work size = evaluate (length (show [1 .. size]))
{-# NOINLINE work #-}

main :: IO ()
main = do
  [path] <- mapMaybe (stripPrefix "--csv=") <$> getArgs
  putStrLn "Test.Tasty.Bench"
  Nothing <- timeout 20000 (threadDelay 100000000)
  rows <- forM [("alone", 0), ("reported", 400000)] $ \(name, size) -> do
    start <- newEmptyMVar
    _ <- forkIO (takeMVar start >> work size >> pure ())
    _ <- work 1000 -- Forking asks for one switch, which comes here.
    yield
    performGC
    began <- getCPUTime
    putMVar start ()
    _ <- work (400000 + min 1 size)
    ended <- getCPUTime
    pure (name ++ "," ++ show (ended - began) ++ ",0")
  writeFile path (unlines ("Name,Mean (ps),2*Stdev (ps)" : rows))
