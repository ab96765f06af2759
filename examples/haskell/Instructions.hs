import Control.Exception (evaluate)
import System.PAPI

main :: IO ()
main = do
  simulate
  [instructions] <- withCounters [papi_tot_ins] (evaluate (sum [1 .. 100000 :: Integer]))
  putStrLn (show instructions ++ " instructions")
