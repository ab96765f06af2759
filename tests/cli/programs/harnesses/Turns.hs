{-# LANGUAGE CPP #-}

-- | A suite for criterion or tasty-bench, whose module is HARNESS.
module Main (main) where

import Data.Bits (xor)
import Data.List (foldl', sort)
import HARNESS

turn :: Int -> Int
turn turns = foldl' xor 0 [1 .. turns]

sortDescending :: Int -> [Int]
sortDescending top = sort [top, top - 1 .. 1]

main :: IO ()
main = defaultMain [pair "turn" (whnf turn) 10000, pair "sort" (nf sortDescending) 1000]
  where
    pair name work size =
      bgroup name [bench "base" (work size), bench "more" (work (size * 103 `div` 100))]
