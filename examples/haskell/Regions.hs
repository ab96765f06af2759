import Control.Monad (forM_)
import Data.List (sort)
import System.PAPI

main :: IO ()
main = do
  configureRegions defaultOptions [papi_task_clock, papi_page_faults]
  region "job" . forM_ [10000, 20000, 40000 :: Int] $ \size -> do
    region "sum" (applyNF sum [1 .. size])
    region "sort" (applyNF sort [n * n `mod` size | n <- [1 .. size]])
  regions >>= printResult
