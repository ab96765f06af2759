-- | What the conformance scenarios cannot say: exceptions, laziness, the collector, green threads.
module Main (main) where

import qualified CollectorSpec
import Control.Exception (evaluate)
import qualified MeasureSpec
import qualified RegionSpec
import qualified ResultSpec
import qualified SetSpec
import System.Mem (performMajorGC)
import Test.Hspec
import qualified ThreadSpec
import Work

main :: IO ()
main = do
  -- Faults the allocation area in, so that the specs do not count it.
  _ <- evaluate (sumTo 200000)
  -- And empties it, so that no collection falls inside a count by chance.
  hspec . before_ performMajorGC $ do
    describe "measuring" MeasureSpec.spec
    describe "threads" ThreadSpec.spec
    describe "event sets" SetSpec.spec
    describe "regions" RegionSpec.spec
    describe "results" ResultSpec.spec
    describe "the collector" CollectorSpec.spec
