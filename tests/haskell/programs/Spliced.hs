{-# LANGUAGE TemplateHaskell #-}

-- | Prints the page faults of 100 distant writes, which were counted while it was compiled.
module Main (main) where

import Foreign (mallocBytes, pokeByteOff)
import Language.Haskell.TH (integerL, litE, runIO)
import System.PAPI

main :: IO ()
main = print (faults :: Integer)
  where
    faults =
      $( do
           [count] <- runIO $ do
             memory <- mallocBytes 500000000
             let write = mapM_ (\n -> pokeByteOff memory (n * 4000000) 'x')
             _ <- withCounters [papi_page_faults] (write [0])
             withCounters [papi_page_faults] (write [1 .. 100])
           litE (integerL (fromIntegral count))
       )
