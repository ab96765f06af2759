import Control.Exception (evaluate)
import qualified Data.ByteString as Bytes
import System.PAPI

main :: IO ()
main = do
  [faults, nanoseconds] <-
    withCounters [papi_page_faults, papi_task_clock] $
      evaluate (Bytes.replicate 4096000 1)
  putStrLn (show faults ++ " page faults in " ++ show nanoseconds ++ " ns")

  (_, result) <- measure defaultOptions [] (evaluate (Bytes.replicate 4096000 2))
  printResult result
