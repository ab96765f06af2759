-- | Cache misses, TLB misses and floating-point instructions, through hpapi's 'withCounters'.
import Control.Exception (evaluate)
import Data.List (foldl')
import System.PAPI

main :: IO ()
main = do
  simulate
  [cache, tlb, arithmetic] <-
    withCounters [papi_l1_dcm, papi_tlb_dm, papi_fp_ins] $
      evaluate (foldl' (+) 0 (reverse (map fromIntegral [1 .. 100000 :: Int])) :: Double)
  putStrLn ("L1_DCM " ++ show cache ++ "\nTLB_DM " ++ show tlb ++ "\nFP_INS " ++ show arithmetic)
