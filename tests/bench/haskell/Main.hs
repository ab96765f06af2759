-- | What measuring costs from Haskell, beside raw libpapi. Its arguments are EVENTS and LIBRARY.
module Main (main) where

import Control.Monad (forM_, replicateM, replicateM_, void)
import Data.Int (Int64)
import Foreign (FunPtr, Ptr, allocaArray)
import Foreign.C.String (CString, withCAString)
import System.Environment (getArgs)
import System.PAPI
import System.Posix.DynamicLinker (RTLDFlags (RTLD_NOW), dlopen, dlsym)
import Text.Printf (printf)

type Raw = CString -> CString -> Int64 -> IO Double

foreign import ccall unsafe "dynamic" callRaw :: FunPtr Raw -> Raw

batch :: Int
batch = 200

-- | The mean nanoseconds of an action over a batch, after one untimed call.
timed :: IO a -> IO Double
timed action = do
  void action
  begin <- realTimeNs
  replicateM_ batch action
  end <- realTimeNs
  pure (fromIntegral (end - begin) / fromIntegral batch)
{-# INLINE timed #-}

main :: IO ()
main = do
  [names, library] <- getArgs
  raw <- callRaw <$> (dlopen library [RTLD_NOW] >>= (`dlsym` "raw_papi_ns"))
  let events = map namedEvent (words (map (\c -> if c == ',' then ' ' else c) names))
      libpapi what = withCAString names $ \list ->
        withCAString what $ \how -> raw list how (fromIntegral batch)
      twoReads = (* 2) <$> libpapi "read"
      running use = withEventSet defaultOptions events (\set -> whileCounting set (use set))
      scope = timed (withCounters events (pure ()))
      inner = timed (region "inner" (pure ()))
      size = length events
      reading set = allocaArray size $ \buffer -> timed (readInto set (buffer :: Ptr Int64) size)
  configureRegions defaultOptions events
  forM_
    [ ("read", running reading, libpapi "read"),
      ("scope", scope, libpapi "start-stop"),
      ("nested scope", running (const scope), twoReads),
      ("nested region", region "outer" inner, twoReads),
      ("region", inner, libpapi "start-stop")
    ]
    $ \(name, ours, theirs) -> do
      (papikit, baseline) <- unzip <$> replicateM 120 ((,) <$> ours <*> theirs)
      printf "%s\t%.1f\t%.1f\n" name (minimum papikit) (minimum baseline)
