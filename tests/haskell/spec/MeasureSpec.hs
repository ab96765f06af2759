{-# LANGUAGE OverloadedStrings #-}

module MeasureSpec (spec) where

import Control.Exception
import Control.Monad (forM_, replicateM)
import Data.IORef
import Data.List (isInfixOf)
import Expect
import System.IO.Unsafe (unsafePerformIO)
import System.PAPI
import Test.Hspec
import Work

-- | A pure value that costs that many page faults to evaluate.
costly :: Int -> ()
costly = unsafePerformIO . touch . fromIntegral
{-# NOINLINE costly #-}

faults :: [Event]
faults = [papi_page_faults]

spec :: Spec
spec = do
  it "gives the counts in the order asked" $ do
    [major, minor] <- withCounters ["major-faults", papi_minor_faults] (touch 1000)
    minor `shouldBeAbout` 1000
    major `shouldBeAbout` 0

  it "gives the action's value" $ do
    (value, result) <- measure defaultOptions faults ('x' <$ touch 1000)
    value `shouldBe` 'x'
    Just result `shouldCount` 1000

  it "lets an exception through, and an outer block count on" $ do
    let failing = withCounters ["TASK_CLOCK"] (touch 1000 >> throwIO Overflow)
    outer <- faultsOf (failing `shouldThrow` (== Overflow))
    outer `shouldBeAbout` 1000

  it "does not run the action when an event is wrong, and suggests the right one" $
    withCounters ["TOT_INZ"] (expectationFailure "it ran") `shouldThrow` \failure ->
      errorStatus failure == ENOEVNT && "TOT_INS" `isInfixOf` show failure

  it "does not cut a name at a NUL" $
    withCounters ["PAGE_FAULTS\0junk"] (pure ()) `shouldFailWith` EINVAL

  it "takes every spelling of an event for that event" $ do
    forM_ ["TOT_INS", "PAPI_TOT_INS", "tot_ins", "instructions"] (`shouldBe` papi_tot_ins)
    (eventName "sde:::größe", eventCode "sde:::größe") `shouldBe` ("sde:::größe", Nothing)

  it "carries an unknown status through" $ do
    statusFromCode (-29) `shouldBe` UnknownStatus (-29)
    statusCode (UnknownStatus (-29)) `shouldBe` (-29)

  it "refuses numbers that would be taken for a default" $ do
    let sampled how = sample defaultOptions how faults (pure ())
    sampled defaultSampling {samplingRuns = Just 0} `shouldFailWith` EINVAL
    sampled defaultSampling {samplingBudgetNs = Just 0} `shouldFailWith` EINVAL
    sampled defaultSampling {samplingWarmup = -1} `shouldFailWith` EINVAL
    measure defaultOptions {optPid = Just 0} faults (pure ()) `shouldFailWith` EINVAL
    hotspots papi_task_clock (Just 0) (pure ()) `shouldFailWith` EINVAL

  describe "a pure function" $ do
    it "is applied afresh by each measurement" $ do
      results <- replicateM 3 (measureNF defaultOptions faults costly 1000)
      forM_ results $ \result -> Just result `shouldCount` 1000

    it "is applied afresh by each run of a sample" $ do
      let five = defaultSampling {samplingRuns = Just 5}
      result <- sample defaultOptions five faults (applyWHNF costly 300)
      Just runs <- pure (statisticsRuns <$> lookupStatistics papi_page_faults result)
      length runs `shouldBe` 5
      forM_ runs (`shouldBeAbout` 300)

    it "is evaluated wholly by measureNF, and to its constructor by measureWHNF" $ do
      let boxed = Just . costly
      measureNF defaultOptions faults boxed 1000 >>= (`shouldCount` 1000) . Just
      measureWHNF defaultOptions faults boxed 1000 >>= (`shouldCount` 0) . Just

  it "profiles after its warm-up" $ do
    pages <- newIORef 500
    let action = atomicModifyIORef' pages (\n -> (n + 500, n)) >>= touch
    result <- profile defaultOptions defaultSampling {samplingWarmup = 2} faults action
    Just result `shouldCount` 1500

  it "can sample, and look for hotspots, again after an exception" $ do
    profile defaultOptions defaultSampling faults (throwIO Overflow) `shouldThrow` (== Overflow)
    profile defaultOptions defaultSampling faults (touch 1000) >>= (`shouldCount` 1000) . Just
    onBoundThread $ do
      hotspots papi_task_clock Nothing (throwIO Overflow) `shouldThrow` (== Overflow)
      (_, result) <- hotspots papi_task_clock (Just 500000) (work "split" 100000)
      map hotspotFunction (take 1 (resultHotspots result)) `shouldBe` ["three_quarters"]
