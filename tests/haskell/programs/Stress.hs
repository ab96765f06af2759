-- | Long runs, and sharing a process with other users of libpapi.
module Main (main) where

import Control.Concurrent
import Control.Exception
import Control.Monad
import Data.Int (Int32, Int64)
import Data.Word (Word64)
import Foreign (FunPtr, Ptr, alloca, nullPtr, peek)
import Foreign.C.String (CString, withCAString)
import System.Directory (listDirectory)
import System.Environment (getArgs)
import System.IO (readFile')
import System.Mem (performMajorGC)
import System.PAPI
import System.Posix.DynamicLinker
import Work

type Open = CString -> Ptr () -> Ptr Word64 -> IO Int32

type Stop = Word64 -> Ptr Int64 -> Word64 -> IO Int32

foreign import ccall "dynamic" callOpen :: FunPtr Open -> Open

foreign import ccall "dynamic" callStart :: FunPtr (Word64 -> IO Int32) -> Word64 -> IO Int32

foreign import ccall "dynamic" callStop :: FunPtr Stop -> Stop

foreign import ccall "PAPI_shutdown" foreignShutdown :: IO ()

faults :: [Event]
faults = [papi_page_faults]

main :: IO ()
main = do
  arguments <- getArgs
  case arguments of
    ["repeat", threads, times] -> repeated (read threads) (read times)
    ["share", library] -> share library
    _ -> fail ("no such test: " ++ unwords arguments)

-- | Prints the resident pages and the descriptors after a first tenth of the work and after all of
-- it, and then the calls that the region recorded.
repeated :: Int -> Int -> IO ()
repeated threads times = do
  configureRegions defaultOptions faults
  forM_ [times `div` 10, times - times `div` 10] $ \part -> do
    waits <- replicateM threads $ do
      done <- newEmptyMVar
      done <$ forkFinally (mapM_ step [1 .. part `div` threads]) (putMVar done)
    mapM_ (either throwIO pure <=< takeMVar) waits
    replicateM_ 2 performMajorGC
    resident <- (!! 1) . words <$> readFile' "/proc/self/statm"
    descriptors <- length <$> listDirectory "/proc/self/fd"
    putStrLn (resident ++ " " ++ show descriptors)
  regions >>= mapM_ print . (resultCalls <=< lookupRegion ["step"])
  where
    dropAfterFailure = openEventSet defaultOptions faults >>= void . stopEventSet
    step n = region "step" $ case n `mod` 100 of
      0 -> void (measure defaultOptions faults yield)
      1 -> handle (\Overflow -> pure ()) (void (withCounters faults (throwIO Overflow)))
      2 -> handle (\PapiError {} -> pure ()) dropAfterFailure
      _ -> void (withCounters faults (pure ()))

-- | Prints counts of 1,000 faults: ours and those of another copy of the core, each inside the
-- other, and ours after someone has shut libpapi down, between measurements and during one.
share :: FilePath -> IO ()
share path = do
  library <- dlopen path [RTLD_NOW, RTLD_LOCAL]
  open <- callOpen <$> dlsym library "papikit_set_open"
  start <- callStart <$> dlsym library "papikit_set_start"
  stop <- callStop <$> dlsym library "papikit_set_stop"
  let theirs action = alloca $ \made -> alloca $ \count -> do
        0 <- withCAString "PAGE_FAULTS" (\name -> open name nullPtr made)
        set <- peek made
        0 <- start set
        () <- action
        0 <- stop set count 1
        peek count >>= print
      ours action = try (withCounters faults action) >>= either (print . errorStatus) (mapM_ print)
      counts = ours (theirs (touch 1000)) >> theirs (ours (touch 1000))
  -- The first round has each copy's setting up in the other's counts.
  counts >> putStrLn "--" >> counts
  foreignShutdown >> ours (touch 1000)
  putStrLn "--" >> ours (foreignShutdown >> touch 1000)
  ours (touch 1000)
