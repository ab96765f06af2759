-- | Counters that the program starts, reads and stops itself.
module System.PAPI.EventSet
  ( EventSet,
    withEventSet,
    openEventSet,
    newEventSet,
    closeEventSet,
    addEvents,
    removeEvent,
    clearEvents,
    eventSetEvents,
    eventSetValues,
    whileCounting,
    startEventSet,
    stopEventSet,
    resetEventSet,
    readEventSet,
    eventSetResult,
    CountElement,
    readInto,
    accumInto,
  )
where

import Control.Exception (bracket, mask, mask_, onException)
import Control.Monad (when)
import Data.IORef (IORef, newIORef, readIORef, writeIORef)
import Data.Int (Int64)
import Data.Word (Word64)
import Foreign.ForeignPtr (ForeignPtr, finalizeForeignPtr, newForeignPtr, withForeignPtr)
import Foreign.Marshal (allocaArray, peekArray)
import Foreign.Ptr (Ptr, nullPtr, ptrToWordPtr, wordPtrToPtr)
import GHC.ForeignPtr (unsafeWithForeignPtr)
import System.PAPI.Allocation
import System.PAPI.Error
import System.PAPI.Event
import qualified System.PAPI.Foreign.Calls as C
import System.PAPI.Foreign.Convert
import qualified System.PAPI.Foreign.Structs as C
import System.PAPI.Result
import System.PAPI.Runtime
import System.PAPI.Status
import System.PAPI.Types

-- | A list of events with their counters. Any number of sets may run at once, nested or
-- overlapping. A running set counts the Haskell thread that started it, and gives 'ETHREAD' on
-- other OS threads.
data EventSet = EventSet
  { setOptions :: !Options,
    -- | The core's handle stands in place of the address.
    setHandle :: {-# UNPACK #-} !(ForeignPtr ()),
    setSharings :: !(IORef Sharings)
  }

-- | How often a set's latest run shared its work or its OS thread: see sharing.c.
data Sharings = RunningSince !Word64 | Finished !Word64

sharingsOf :: EventSet -> IO Word64
sharingsOf set = do
  state <- readIORef (setSharings set)
  case state of
    RunningSince before -> subtract before <$> C.sharings
    Finished sharings -> pure sharings

markStopped :: EventSet -> IO ()
markStopped set = sharingsOf set >>= writeIORef (setSharings set) . Finished

-- | For a single foreign call, which always returns.
withHandle :: EventSet -> (C.CSet -> IO a) -> IO a
withHandle set call = unsafeWithForeignPtr (setHandle set) (call . fromIntegral . ptrToWordPtr)
{-# INLINE withHandle #-}

checkOn :: EventSet -> (C.CSet -> C.Checked) -> IO ()
checkOn set = check . withHandle set
{-# INLINE checkOn #-}

-- | Lends out a stopped set, on a thread that can start it, and closes it whatever happens.
--
-- > withEventSet defaultOptions [papi_page_faults] $ \set -> do
-- >   startEventSet set
-- >   forM steps $ \step -> step >> readEventSet set
withEventSet :: Options -> [Event] -> (EventSet -> IO a) -> IO a
withEventSet options events = onBoundThread . bracket (openEventSet options events) closeEventSet

-- | A stopped set of these events, or with none of the default ones, as for 'System.PAPI.measure'.
-- Prefer 'withEventSet': a set that is not closed keeps its counters until the garbage collector
-- finds it.
openEventSet :: Options -> [Event] -> IO EventSet
openEventSet options events = withEvents events (adopt options . C.setOpen)

-- | An empty set, for 'addEvents'.
newEventSet :: Options -> IO EventSet
newEventSet options = adopt options C.setCreate

adopt :: Options -> (Ptr C.Options -> Ptr C.CSet -> C.Checked) -> IO EventSet
adopt options make = mask_ $ do
  made <- withSupportedOptions options (receive . make)
  handle <- newForeignPtr C.setFinalize (wordPtrToPtr (fromIntegral made))
  EventSet options handle <$> newIORef (Finished 0)

-- | Frees a set, running or not, from any thread. Closing it again does nothing, and any other use
-- gives 'ENOEVST'.
closeEventSet :: EventSet -> IO ()
closeEventSet = finalizeForeignPtr . setHandle

-- | Tries the events and appends them: all or none. The set must be stopped, here and for
-- 'removeEvent' and 'clearEvents'.
addEvents :: EventSet -> [Event] -> IO ()
addEvents _ [] = pure ()
addEvents set events = withEvents events $ \names -> checkOn set (`C.setAddNamed` names)

-- | Removes an event; 'EINVAL' if it is not in the set.
removeEvent :: EventSet -> Event -> IO ()
removeEvent set event = withEvents [event] $ \name -> checkOn set (`C.setRemoveNamed` name)

-- | Removes every event.
clearEvents :: EventSet -> IO ()
clearEvents set = checkOn set C.setClear

-- | The events, in the order of the counts.
eventSetEvents :: EventSet -> IO [Event]
eventSetEvents set = map valueEvent <$> eventSetValues set

-- | Each event with its origin, and its count as of the latest read or stop. It reads no counter.
eventSetValues :: EventSet -> IO [Value]
eventSetValues set = do
  size <- receive (\out -> withHandle set (`C.setSize` out))
  mapM valueAt (takeWhile (< size) [0 ..])
  where
    valueAt index = receiveValue (\out -> withHandle set (\handle -> C.setValue handle index out))

-- | Runs an action between 'startEventSet' and 'stopEventSet', from any thread. The set is stopped
-- whatever happens, and keeps its counts.
whileCounting :: EventSet -> IO a -> IO a
whileCounting set action = onBoundThread . ownWork $
  mask $ \restore -> do
    start set
    value <- restore (programWork action) `onException` (stop >>= C.failureFree)
    value <$ check stop
  where
    stop = withHandle set (\handle -> C.setStop handle nullPtr 0) <* markStopped set

-- | Counts from zero. With @-threaded@ the calling thread must be bound, as it is inside
-- 'withEventSet'; else this gives 'ETHREAD'.
startEventSet :: EventSet -> IO ()
startEventSet = ownWork . start

start :: EventSet -> IO ()
start set = do
  mobile <- isMobile
  when mobile . failWith ETHREAD $
    "this Haskell thread moves between OS threads, so a set cannot count it: use withEventSet, "
      ++ "whileCounting, onBoundThread or forkOS"
  requireOwnThread (setOptions set)
  before <- C.sharings
  writeIORef (setSharings set) $! RunningSince before
  checkOn set C.setStart

-- | Stops, and gives the final counts.
stopEventSet :: EventSet -> IO [Maybe Int64]
stopEventSet set = ownWork (countsBy C.setStop set <* markStopped set)

-- | The counts so far: zeros before the first start, and the final ones after a stop. 'Nothing' is
-- an event that was not counted; 'eventSetValues' says why.
readEventSet :: EventSet -> IO [Maybe Int64]
readEventSet = ownWork . countsBy C.setRead

countsBy :: (C.CSet -> Ptr Int64 -> Word64 -> C.Checked) -> EventSet -> IO [Maybe Int64]
countsBy call set = do
  size <- withHandle set C.setSizeOrZero
  allocaArray (fromIntegral size) $ \buffer -> do
    checkOn set (\handle -> call handle buffer size)
    map counted <$> peekArray (fromIntegral size) buffer
{-# INLINE countsBy #-}

-- | Takes the counts back to zero, running or not.
resetEventSet :: EventSet -> IO ()
resetEventSet set = ownWork (checkOn set C.setReset)

-- | The counts so far, with their metrics, to print or save.
eventSetResult :: EventSet -> IO Result
eventSetResult set = ownWork $ do
  sharings <- sharingsOf set
  withForeignPtr (setHandle set) $ \handle ->
    receiveSetResult (fromIntegral (ptrToWordPtr handle)) sharings

-- | What a buffer of counts holds. An event that was not counted is 'minBound' among 'Int64's and
-- NaN among 'Double's.
class CountElement a where
  readCall, accumCall :: C.CSet -> Ptr a -> Word64 -> C.Checked

instance CountElement Int64 where
  readCall = C.setRead
  accumCall = C.setAccum

instance CountElement Double where
  readCall = C.setReadF64
  accumCall = C.setAccumF64

-- | The cheapest read, which allocates nothing: stores the counts at the start of a buffer of the
-- given length. One that is too short gives 'EBUF', with no effect.
readInto :: CountElement a => EventSet -> Ptr a -> Int -> IO ()
readInto = into readCall
{-# INLINE readInto #-}

-- | Adds the counts to the buffer and resets the set, in one reading.
accumInto :: CountElement a => EventSet -> Ptr a -> Int -> IO ()
accumInto = into accumCall
{-# INLINE accumInto #-}

into :: (C.CSet -> Ptr a -> Word64 -> C.Checked) -> EventSet -> Ptr a -> Int -> IO ()
into call set buffer size =
  ownWork (checkOn set (\handle -> call handle buffer (fromIntegral (max 0 size))))
{-# INLINE into #-}
