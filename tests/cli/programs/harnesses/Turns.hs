{-# LANGUAGE CPP #-}

-- | A suite for criterion or tasty-bench, whose module is HARNESS.
module Main (main) where

import Data.Bits (xor)
import Data.List (foldl')
import HARNESS

turn :: Int -> Int
turn turns = foldl' xor 0 [1 .. turns]

main :: IO ()
main = defaultMain [bench "base" (whnf turn 10000), bench "more" (whnf turn 10300)]
