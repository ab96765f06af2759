-- | The conformance adapter's protocol: lines, threads and forks. See ../../README.md.
module Main (main) where

import Commands
import Control.Concurrent
import Control.DeepSeq (force)
import Control.Exception
import Control.Monad
import Data.Int (Int32)
import Data.List (intercalate)
import Foreign.Marshal (allocaBytes, fillBytes)
import GHC.IO.Encoding (setFileSystemEncoding, setLocaleEncoding)
import System.Environment (getArgs)
import System.Exit (ExitCode (..))
import System.IO
import System.Mem (performMajorGC)
import System.PAPI
import System.Posix

foreign import ccall unsafe "gettid" kernelThreadId :: IO Int32

main :: IO ()
main = do
  encoding <- mkTextEncoding "UTF-8//ROUNDTRIP"
  setLocaleEncoding encoding >> setFileSystemEncoding encoding
  mapM_ (`hSetEncoding` encoding) [stdin, stdout]
  [library] <- getArgs
  session <- newSession library
  commands <- evaluate . force . map fromLine . lines =<< getContents
  warmHeap
  forM_ commands $ \command -> reply session command >>= putStrLn . toLine >> hFlush stdout

-- | Faults the allocation area in and empties it, so that the adapter adds few faults of its own.
warmHeap :: IO ()
warmHeap = do
  replicateM_ 2100 (allocaBytes 2000 (\memory -> fillBytes memory 0 2000))
  performMajorGC

reply :: Session -> [String] -> IO [String]
reply session ("thread" : rest) = onNewThread (replies session rest)
reply session ("fork" : rest) = inChild (warmHeap >> replies session rest)
reply session command =
  either failure ("ok" :) <$> try (perform session command >>= evaluate . force)
  where
    failure (PapiError status message) = ["error", show status, message]

replies :: Session -> [String] -> IO [String]
replies session = fmap (intercalate [";;"]) . mapM (reply session) . splitOn ";;"

onNewThread :: IO a -> IO a
onNewThread action = do
  done <- newEmptyMVar
  _ <- forkOS $ (,) <$> kernelThreadId <*> try action >>= putMVar done
  (thread, outcome) <- takeMVar done
  let untilGone = do
        there <- fileExist ("/proc/self/task/" ++ show thread)
        when there (usleep 200 >> untilGone)
  untilGone
  either (\problem -> throwIO (problem :: SomeException)) pure outcome

inChild :: IO [String] -> IO [String]
inChild action = do
  (from, to) <- createPipe
  child <- forkProcess $ do
    output <- fdToHandle to
    action >>= hPutStr output . toLine
    hClose output
    exitImmediately ExitSuccess
  closeFd to
  answer <- fdToHandle from >>= hGetContents'
  status <- getProcessStatus True False child
  unless (status == Just (Exited ExitSuccess)) (fail ("the child ended with " ++ show status))
  pure (fromLine answer)

fromLine :: String -> [String]
fromLine = map unescape . splitOn '\t'
  where
    unescape ('\\' : 'n' : rest) = '\n' : unescape rest
    unescape ('\\' : 't' : rest) = '\t' : unescape rest
    unescape ('\\' : '\\' : rest) = '\\' : unescape rest
    unescape (c : rest) = c : unescape rest
    unescape [] = []

toLine :: [String] -> String
toLine = intercalate "\t" . map (concatMap escape)
  where
    escape '\n' = "\\n"
    escape '\t' = "\\t"
    escape '\\' = "\\\\"
    escape c = [c]
