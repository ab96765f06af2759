-- | Counters belong to OS threads, and GHC moves Haskell threads between them or runs many on one.
-- This module makes sure that what is counted is one Haskell thread, or says why it cannot be.
module System.PAPI.Runtime
  ( onBoundThread,
    isMobile,
    whyThreadIsShared,
    requireOwnThread,
    requireCollectorHooks,
    withSupportedOptions,
  )
where

import Control.Concurrent
import Control.Exception
import Control.Monad (forM_, join, unless, when)
import Data.Maybe (isNothing)
import Foreign.Ptr (Ptr, nullPtr)
import GHC.Conc (ThreadStatus (ThreadRunning), threadStatus)
import System.IO.Unsafe (unsafePerformIO)
import System.Mem (performMinorGC)
import System.PAPI.Error
import qualified System.PAPI.Foreign.Calls as C
import System.PAPI.Foreign.Convert
import qualified System.PAPI.Foreign.Structs as C
import System.PAPI.Status
import System.PAPI.Types

-- | Whether the calling Haskell thread may move to another OS thread.
isMobile :: IO Bool
isMobile = if rtsSupportsBoundThreads then not <$> isCurrentThreadBound else pure False

-- | Runs an action that stays on one OS thread. Every function of this library that takes an action
-- does this itself: it is for 'System.PAPI.startEventSet' and 'System.PAPI.beginRegion', or to pay
-- once for many measurements.
--
-- On the main thread, under 'forkOS' and without @-threaded@ it just runs the action. Elsewhere
-- the action gets a new bound thread, with its own 'ThreadId'. Unlike with 'runInBoundThread', the
-- caller's masking state carries over, and 'throwTo' and @timeout@ still reach the action.
onBoundThread :: IO a -> IO a
onBoundThread action = do
  mobile <- isMobile
  if mobile then delegate action else action
{-# INLINE onBoundThread #-}

-- | Has a bound thread run the action, and passes it the exceptions that are thrown to the caller.
delegate :: IO a -> IO a
delegate action = mask $ \restore -> do
  -- Holds the worker's id while it takes exceptions. Whoever throws one holds the id meanwhile.
  inbox <- newEmptyMVar
  finished <- newEmptyMVar
  let work = mask_ $ do
        myThreadId >>= putMVar inbox
        C.borrowThread
        outcome <- tryAny (restore action)
        C.returnThread
        close outcome []
      close outcome late =
        tryAny (takeMVar inbox) >>= either (close outcome . (: late)) (\_ -> report outcome late)
      report outcome late = putMVar finished (outcome, late)
      wait = tryAny (readMVar finished) >>= either pass pure
      pass exception
        -- The worker is told of a deadlock at the same time, and will report it.
        | Just BlockedIndefinitelyOnMVar <- fromException exception = wait
        | otherwise = uninterruptibleMask_ (offer exception) >>= maybe wait pure
      offer exception = do
        worker <- tryTakeMVar inbox
        case worker of
          Just thread -> Nothing <$ (throwTo thread exception >> putMVar inbox thread)
          Nothing -> do
            done <- tryReadMVar finished
            maybe (yield >> offer exception) (pure . Just . fmap (exception :)) done
  -- A foreign call keeps its argument alive, which would hide a deadlock in the action from the
  -- collector. So the argument is only a box, and is emptied.
  job <- newMVar work
  _ <- forkIO (runInBoundThread (join (takeMVar job)))
  (outcome, late) <- wait
  mapM_ postpone (reverse late)
  either throwIO pure outcome

tryAny :: IO a -> IO (Either SomeException a)
tryAny = try

-- | Leaves an exception that came too late for the action to arrive when the caller next unmasks.
postpone :: SomeException -> IO ()
postpone exception = do
  caller <- myThreadId
  thrower <- forkIO (throwTo caller exception)
  let untilThrown = do
        yield
        status <- threadStatus thrower
        when (status == ThreadRunning) untilThrown
  untilThrown

-- | Why other Haskell threads could end up in this one's counts, if they could.
whyThreadIsShared :: IO (Maybe String)
whyThreadIsShared
  | threadsAreKeptApart = pure Nothing
  | otherwise = do
      -- A thread that runs finalizers is gone after its turn.
      yield
      crowded <- C.hasOtherThreads
      pure (if crowded then Just reason else Nothing)
  where
    reason =
      "other Haskell threads share this OS thread, and a program linked with -dynamic cannot keep "
        ++ "their counts apart: add -threaded, or drop -dynamic"

threadsAreKeptApart :: Bool
threadsAreKeptApart = rtsSupportsBoundThreads || unsafePerformIO C.followsSwitches
{-# NOINLINE threadsAreKeptApart #-}

-- | Throws if counts with these options are meant to be one Haskell thread's, and would not be.
requireOwnThread :: Options -> IO ()
requireOwnThread options =
  unless (threadsAreKeptApart || not (countsCaller options)) $
    whyThreadIsShared >>= mapM_ (failWith ENOSUPP)

countsCaller :: Options -> Bool
countsCaller options =
  isNothing (optPid options) && optScope options `elem` [DefaultScope, ThreadScope]

-- | Marshals the options, or throws if this runtime cannot honour them.
withSupportedOptions :: Options -> (Ptr C.Options -> IO a) -> IO a
withSupportedOptions (Options DefaultScope DefaultDomain Nothing False False False False) use =
  use nullPtr
withSupportedOptions options use = requireSupported options >> withOptions options use
{-# INLINE withSupportedOptions #-}

requireSupported :: Options -> IO ()
requireSupported options = do
  forM_ (optPid options) $ \pid ->
    when (pid <= 0) (failWith EINVAL ("optPid must be above zero, not " ++ show pid))
  when (optSplitGC options) $ do
    requireCollectorHooks "optSplitGC"
    when (rtsSupportsBoundThreads && not (countsCaller options)) . failWith ECOMBO $
      "with -threaded any OS thread may collect, so optSplitGC works in ThreadScope only"

-- | Throws, in the name of what needs them, unless collections can be seen.
requireCollectorHooks :: String -> IO ()
requireCollectorHooks what =
  unless seesCollections . failWith ENOSUPP $
    what ++ " cannot see this runtime's collections: it needs a compiled program with GHC's "
      ++ "static runtime, so neither GHCi nor -dynamic"

-- | Found by trying, because the hooks rest on names inside the runtime.
seesCollections :: Bool
seesCollections = unsafePerformIO $ do
  before <- C.collections
  performMinorGC
  (> before) <$> C.collections
{-# NOINLINE seesCollections #-}
