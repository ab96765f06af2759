-- | Small programs for the tests that need a process of their own. The argument picks one.
module Main (main) where

import Control.Concurrent
import Control.DeepSeq (force)
import Control.Exception
import Control.Monad
import Data.Int (Int64)
import Data.List (sort)
import Foreign (Ptr, alloca, newStablePtr)
import System.Environment (getArgs)
import System.Mem (getAllocationCounter, performMajorGC)
import System.PAPI
import System.PAPI.Extra
import Work

main :: IO ()
main = do
  arguments <- getArgs
  case arguments of
    ["regions"] -> region "outer" (replicateM_ 3 (region "inner" (touch 1000)))
    ["region-named", name] -> region name (pure ())
    ["regions-off"] -> void . inThread $ do
      outside <- myThreadId
      region "any" myThreadId >>= print . (== outside)
    ["simulated", earlier] -> do
      _ <- evaluate (sumTo (read earlier))
      let sampling = defaultSampling {samplingCollectFirst = True}
      result <- profile defaultOptions sampling [papi_tot_ins] (applyNF sumTo 20000)
      forM_ (resultValues result) $ \value ->
        putStrLn (foldMap show (valueCount value) ++ " " ++ sourceName (valueSource value))
    ["gate"] -> gate
    ["hotspots"] -> do
      (_, result) <- hotspots papi_task_clock (Just 500000) (applyWHNF (scramble 1) 50000000)
      mapM_ (putStrLn . hotspotFunction) (take 1 (resultHotspots result))
    ["hottest"] -> do
      (_, result) <- hotspots papi_tot_ins Nothing (applyWHNF (scramble 1) 2000000)
      forM_ (take 1 (resultFunctions result)) $ \hottest ->
        putStrLn (functionName hottest ++ " " ++ show (functionSelfCount hottest))
    ["changing", extra] -> do
      _ <- evaluate (sumTo 100000)
      void (evaluate (scramble 1 (1000 + read extra)))
    ["switches"] -> forkIO (forever yield) >> replicateM_ 50000 yield
    ["allocation"] -> alloca $ \buffer -> do
      set <- openEventSet defaultOptions [papi_page_faults]
      startEventSet set
      before <- getAllocationCounter
      replicateM_ 10000 (readInto set (buffer :: Ptr Int64) 1)
      getAllocationCounter >>= print . (before -)
    ["helping-collect"] -> do
      done <- newEmptyMVar
      let untilDone = yield >> isEmptyMVar done >>= (`when` untilDone)
          collectElsewhere = forkOn 1 (replicateM_ 5 performMajorGC >> putMVar done ())
          split = defaultOptions {optSplitGC = True}
      (_, result) <- measure split [papi_task_clock] (collectElsewhere >> untilDone)
      mapM_ (mapM_ print . valueGC) (resultValues result)
    ["parallel"] -> do
      let faults = [papi_page_faults]
          collect = replicateM_ 3 performMajorGC
          wide = defaultOptions {optScope = ProcessScope}
          once = defaultSampling {samplingCollectFirst = True}
          noted = filter ((== "parallel-collections") . noteKind) . resultTypedNotes
          regionsOf options action =
            configureRegions options faults >> collect >> region "any" action >> takeRegions
          ofSet action = withEventSet defaultOptions faults $ \set ->
            whileCounting set action >> collect >> eventSetResult set
      forM_ [collect, pure ()] $ \action -> do
        results <-
          sequence
            [ snd <$> measure defaultOptions faults action,
              profile defaultOptions once faults action,
              ofSet action,
              regionsOf defaultOptions action,
              snd <$> measure wide faults action,
              regionsOf wide action
            ]
        print (map (map (map snd . noteFigures) . noted) results)
    ["limits"] -> do
      let report action = (action >> putStrLn "counted") `catch` \e -> print (e :: PapiError)
      report (withCounters [papi_page_faults] (touch 1))
      report (measure defaultOptions {optSplitGC = True} [papi_page_faults] (touch 1))
      forM_ [touch 1, replicateM_ 2 (inThread (touch 1))] $ \body -> do
        let action = body >> performMajorGC
            tasks = map (map snd . noteFigures) . filter ((== "other-tasks") . noteKind)
        results <-
          sequence
            [ snd <$> measure defaultOptions [papi_page_faults] action,
              profile defaultOptions defaultSampling [papi_page_faults] action,
              region "any" action >> takeRegions
            ]
        print (map (tasks . resultTypedNotes) results)
      _ <- forkIO (threadDelay maxBound)
      report (withCounters [papi_page_faults] (touch 1))
      region "crowded" (touch 1) >> regions >>= mapM_ putStrLn . resultNotes
    _ -> fail ("no such scene: " ++ unwords arguments)

-- | Gates a function against itself after unrelated live data has grown, and then with 5% more
-- work. Its output is described in @support/gate.py@.
gate :: IO ()
gate = do
  before <- profileOf 3000
  _ <- evaluate (force [1 .. 20000 :: Int]) >>= newStablePtr
  unchanged <- profileOf 3000
  moreWork <- profileOf 3150
  let limited = defaultCompareOptions {compareFailOver = [(papi_tot_ins, 2)]}
      withoutGC = limited {compareWithoutGC = True}
      report name how after = do
        comparison <- either throwIO pure (compareResults how before after)
        let percents = map (foldMap show . changePercent) (comparisonChanges comparison)
        putStrLn (unwords (name : show (length (comparisonFailures comparison)) : percents))
  report "unchanged" limited unchanged
  report "unchanged-without-gc" withoutGC unchanged
  report "more-work-without-gc" withoutGC moreWork
  where
    sampling = defaultSampling {samplingCollectFirst = True}
    profileOf = profile defaultOptions {optSplitGC = True} sampling [papi_tot_ins] . applyNF sorted
    sorted size = sort [n * 7919 `mod` 10007 | n <- [1 .. size :: Int]]

inThread :: IO a -> IO a
inThread action = do
  done <- newEmptyMVar
  _ <- forkFinally action (putMVar done)
  takeMVar done >>= either throwIO pure
