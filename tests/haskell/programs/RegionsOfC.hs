-- | Two threads take turns inside regions that C code began, with no other use of the package.
module Main (main) where

import Control.Concurrent
import Control.Monad
import Foreign.C.String (CString, withCString)
import System.PAPI ()
import Work

main :: IO ()
main = do
  ends <- forM [("few", 100), ("many", 300)] $ \(name, pages) -> do
    done <- newEmptyMVar
    _ <- forkIO . withCString name $ \text -> do
      replicateM_ 3 yield
      regionBegin text >> replicateM_ 10 (touch pages >> yield) >> regionEnd text
      putMVar done ()
    pure done
  mapM_ takeMVar ends

foreign import ccall unsafe "papikit_region_begin" regionBegin :: CString -> IO ()

foreign import ccall unsafe "papikit_region_end" regionEnd :: CString -> IO ()
