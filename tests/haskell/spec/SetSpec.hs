module SetSpec (spec) where

import Control.Concurrent
import Control.Exception
import Control.Monad
import Data.Int (Int64)
import Data.List (isInfixOf)
import Expect
import Foreign.Marshal (peekArray, withArray)
import System.Mem (performMajorGC)
import System.PAPI
import Test.Hspec
import Work

withFaults :: (EventSet -> IO a) -> IO a
withFaults = withEventSet defaultOptions [papi_page_faults]

shouldRead :: HasCallStack => EventSet -> Int64 -> Expectation
set `shouldRead` pages = do
  [Just faults] <- readEventSet set
  faults `shouldBeAbout` pages

spec :: Spec
spec = do
  it "is closed by withEventSet, after an exception too" $ do
    escaped <- newEmptyMVar
    let failing set = putMVar escaped set >> startEventSet set >> throwIO Overflow
    withFaults failing `shouldThrow` (== Overflow)
    set <- takeMVar escaped
    readEventSet set `shouldFailWith` ENOEVST
    closeEventSet set

  it "is stopped by whileCounting after an exception, and keeps its counts" $
    bracket (openEventSet defaultOptions [papi_page_faults]) closeEventSet $ \set -> do
      whileCounting set (touch 1000 >> throwIO Overflow) `shouldThrow` (== Overflow)
      touch 1000
      set `shouldRead` 1000
      stopEventSet set `shouldFailWith` ENOTRUN

  it "accumulates into both kinds of buffer" $
    withFaults $ \set -> withArray [5 :: Int64] $ \whole -> withArray [0.5 :: Double] $ \real -> do
      whileCounting set (touch 1000 >> accumInto set whole 1 >> touch 500 >> accumInto set real 1)
      peekArray 1 whole >>= mapM_ (`shouldBeAbout` 1005)
      [(faults, half)] <- map properFraction <$> peekArray 1 real
      faults `shouldBeAbout` 500
      half `shouldBe` 0.5

  it "takes a negative length for a short buffer" $
    withFaults $ \set -> withArray [7 :: Int64] $ \buffer -> do
      readInto set buffer (-1) `shouldFailWith` EBUF
      peekArray 1 buffer `shouldReturn` [7]

  it "gives Nothing, with the reason, for an event that was skipped" $ do
    available <- availableEvents
    let missing = head (filter (`notElem` available) allEvents)
    withEventSet defaultOptions {optSkipUnavailable = True} [missing] $ \set -> do
      whileCounting set (readEventSet set) `shouldReturn` [Nothing]
      [value] <- eventSetValues set
      valueQuality value `shouldBe` NotCounted
      valueReason value `shouldNotBe` Nothing

  it "is freed by the collector when it is dropped" $
    onBoundThread $ do
      let own = defaultOptions {optScope = ChildrenScope}
      atFirst <- releaseCounters >> descriptors
      sets <- replicateM 60 (openEventSet own [papi_page_faults])
      mapM_ startEventSet sets
      running <- descriptors
      mapM_ readEventSet sets
      replicateM_ 2 performMajorGC
      atLast <- releaseCounters >> descriptors
      -- Spare OS threads may exit meanwhile, and close counters of their own.
      running `shouldSatisfy` (>= atFirst + 30)
      atLast `shouldSatisfy` (<= atFirst)

  it "refuses to start on a thread that moves, or else counts only that thread" $
    bracket (openEventSet defaultOptions [papi_page_faults]) closeEventSet $ \set ->
      void . inParallel . pure $
        if rtsSupportsBoundThreads
          then startEventSet set `shouldThrow` \e ->
            errorStatus e == ETHREAD && "withEventSet" `isInfixOf` show e
          else startEventSet set >> touch 500 >> inParallel [touch 1000] >> set `shouldRead` 500

  it "does not count others after its thread has ended" $
    bracket (openEventSet defaultOptions [papi_page_faults]) closeEventSet $ \set -> do
      _ <- inParallel [onBoundThread (startEventSet set >> touch 500)]
      touch 1000
      try (set `shouldRead` 500) >>= either ((`shouldBe` ETHREAD) . errorStatus) pure
