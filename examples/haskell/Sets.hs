{-# LANGUAGE OverloadedStrings #-}

import Control.Concurrent (threadDelay)
import Control.Monad (replicateM_)
import System.PAPI

main :: IO ()
main =
  withEventSet defaultOptions ["context-switches", "task-clock"] $ \set ->
    whileCounting set . replicateM_ 3 $ do
      replicateM_ 10 (threadDelay 1000)
      readEventSet set >>= print
