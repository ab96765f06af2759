-- | Expectations that the specs share.
module Expect
  ( faultsOf,
    shouldBeAbout,
    shouldCount,
    shouldFailWith,
    inParallel,
    descriptors,
  )
where

import Control.Concurrent
import Control.Exception
import Control.Monad ((<=<))
import Data.Int (Int64)
import System.Directory (listDirectory)
import System.PAPI
import Test.Hspec

faultsOf :: IO a -> IO Int64
faultsOf action = do
  [faults] <- withCounters [papi_page_faults] action
  pure faults

-- | The runtime faults on pages of its own, most of all when it starts OS threads.
shouldBeAbout :: HasCallStack => Int64 -> Int64 -> Expectation
actual `shouldBeAbout` pages = actual `shouldSatisfy` \n -> n >= pages && n <= pages + 95

shouldCount :: HasCallStack => Maybe Result -> Int64 -> Expectation
result `shouldCount` pages = case lookupCount papi_page_faults =<< result of
  Just faults -> faults `shouldBeAbout` pages
  Nothing -> expectationFailure ("no page faults in " ++ show result)

shouldFailWith :: HasCallStack => IO a -> Status -> Expectation
action `shouldFailWith` status = action `shouldThrow` ((== status) . errorStatus)

-- | Runs each action under 'forkIO'.
inParallel :: [IO a] -> IO [a]
inParallel = mapM (either throwIO pure <=< takeMVar) <=< mapM begin
  where
    begin action = do
      done <- newEmptyMVar
      done <$ forkFinally action (putMVar done)

descriptors :: IO Int
descriptors = length <$> listDirectory "/proc/self/fd"
