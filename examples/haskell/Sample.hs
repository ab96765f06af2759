import Control.Exception (throwIO)
import Control.Monad (forM_)
import Data.List (nub)
import qualified Data.Set as Set
import System.PAPI

main :: IO ()
main = do
  let numbers = [n * n `mod` 1009 | n <- [1 .. 2000]] :: [Int]
      sampling = defaultSampling {samplingRuns = Just 20, samplingWarmup = 1}
      sampleOf f = sample defaultOptions sampling [papi_task_clock] (applyNF f numbers)
  old <- sampleOf nub
  new <- sampleOf (Set.toList . Set.fromList)
  forM_ (lookupStatistics papi_task_clock new) $ \runs ->
    putStrLn ("fastest run: " ++ show (statisticsMin runs) ++ " ns")

  saveResult JsonFormat "old.json" old
  baseline <- loadResult "old.json"
  let limits = defaultCompareOptions {compareFailOver = [(papi_task_clock, 10)]}
  comparison <- either throwIO pure (compareResults limits baseline new)
  printComparison comparison
  putStrLn (show (length (comparisonFailures comparison)) ++ " regressions")
