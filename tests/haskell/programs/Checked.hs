-- | Checks a function that allocates. Its arguments are described in @tests/support/baselines.py@.
module Main (main, steady, growing) where

import Control.DeepSeq (force)
import Control.Exception (evaluate, handle)
import System.Environment (getArgs)
import System.Exit (exitFailure)
import System.PAPI
import System.PAPI.Extra

data Chain = End | Link !Int !Chain

steady, growing :: Chain -> Int -> Chain
steady chain size = chain `seq` if size == 0 then chain else steady (Link size chain) (size - 1)
growing chain size = chain `seq` if size == 0 then chain else growing (Link (-size) chain) (size - 1)
{-# NOINLINE steady #-}
{-# NOINLINE growing #-}

main :: IO ()
main = do
  [extra, live, limit, accept] <- map read <$> getArgs
  earlier <- evaluate (force (map show [1 .. live]))
  let options =
        defaultBaselineOptions
          { baselineFailOver = [(papi_tot_ins, fromIntegral limit)],
            baselineAccept = accept == 1
          }
      work more = growing (steady End (50000 + more - extra)) (50000 + more)
  handle (\failure -> print (failure :: BaselineFailure) >> exitFailure) $
    checkBaseline options "lists" (applyWHNF work extra)
  applyNF id earlier
