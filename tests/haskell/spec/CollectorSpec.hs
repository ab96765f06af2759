module CollectorSpec (spec) where

import Control.Concurrent (rtsSupportsBoundThreads)
import Control.Monad
import Data.Int (Int64)
import Expect
import System.Mem (performMajorGC, performMinorGC)
import System.PAPI
import Test.Hspec
import Work

split :: Options
split = defaultOptions {optSplitGC = True}

-- | The collector's part of the task clock, and the whole.
shares :: Result -> IO (Int64, Int64)
shares result = maybe (fail (show result)) pure $ do
  value <- lookupValue papi_task_clock result
  (,) <$> valueGC value <*> valueCount value

mostlyCollector :: HasCallStack => Result -> Expectation
mostlyCollector result = do
  parts <- shares result
  parts `shouldSatisfy` \(collector, whole) -> collector * 10 > whole * 8 && collector <= whole

collections :: IO ()
collections = replicateM_ 20 performMajorGC

spec :: Spec
spec = do
  it "has over 80% of a block that only collects" $
    measure split [papi_task_clock] collections >>= mostlyCollector . snd

  it "has none of a block that allocates nothing" $ do
    (_, result) <- onBoundThread $ do
      performMinorGC
      measure split [papi_task_clock] (work "spin" 20000)
    shares result >>= (`shouldSatisfy` \(collector, whole) -> collector == 0 && whole > 10000000)

  it "has none of the program's own page faults" $ do
    (_, result) <- measure split [papi_page_faults] (replicateM_ 5 (touch 200 >> performMajorGC))
    [Value {valueCount = Just whole, valueGC = Just collector}] <- pure (resultValues result)
    (whole - collector) `shouldBeAbout` 1000

  it "has its share of a profile" $
    profile split defaultSampling [papi_task_clock] collections >>= mostlyCollector

  it "has no share unless one is asked for" $ do
    (_, result) <- measure defaultOptions [papi_task_clock] collections
    map valueGC (resultValues result) `shouldBe` [Nothing]

  it "is split in a wider scope only where one OS thread does all collecting" $ do
    let wide = measure split {optScope = ProcessScope} [papi_task_clock] collections
    if rtsSupportsBoundThreads
      then wide `shouldFailWith` ECOMBO
      else wide >>= mostlyCollector . snd
