{-# LANGUAGE MagicHash #-}
-- Either optimisation would share one application of a pure function between all its runs.
{-# OPTIONS_GHC -fno-full-laziness -fno-cse #-}

-- | Measuring an action or a pure function, once or many times.
module System.PAPI.Measure
  ( withCounters,
    measure,
    measureNF,
    measureWHNF,
    applyNF,
    applyWHNF,
    profile,
    sample,
    hotspots,
    hotspotsIn,
    takeSteps,
  )
where

import Control.DeepSeq (NFData, rnf, rwhnf)
import Control.Exception (bracket, mask, onException)
import Control.Monad (when)
import Data.Int (Int64)
import Data.Maybe (fromMaybe)
import Data.Word (Word64)
import Foreign.Ptr (Ptr, nullPtr)
import Foreign.Storable (peekElemOff, sizeOf)
import GHC.Exts (seq#)
import GHC.ForeignPtr (mallocPlainForeignPtrBytes, unsafeWithForeignPtr)
import GHC.IO (IO (IO))
import System.Mem (performMajorGC)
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

-- | Lends out a set that can be started on the calling thread.
withSet :: Options -> [Event] -> (C.CSet -> IO a) -> IO a
withSet options events = onBoundThread . ownWork . bracket open C.setDestroy
  where
    open = do
      requireOwnThread options
      withSupportedOptions options $ \how ->
        withEvents events $ \names -> receive (C.setOpen names how)
{-# INLINE withSet #-}

-- | Runs an action and gives each event's count, in the order asked. If an event cannot count
-- here, it throws a t'PapiError' before the action runs.
--
-- > [faults, nanoseconds] <- withCounters [papi_page_faults, papi_task_clock] work
--
-- Work that the action leaves in a thunk is not counted: see 'measureNF'.
withCounters :: [Event] -> IO a -> IO [Int64]
withCounters events action = withSet defaultOptions events $ \set -> do
  size <- C.setSizeOrZero set
  memory <- mallocPlainForeignPtrBytes (fromIntegral size * sizeOf (0 :: Int64))
  check (C.setStart set)
  _ <- programWork action
  check (unsafeWithForeignPtr memory (\buffer -> C.setStop set buffer size))
  let countAt index = do
        count <- unsafeWithForeignPtr memory (`peekElemOff` index)
        count <$ when (count == minBound) (refuseUncounted set (fromIntegral index))
  mapM countAt [0 .. fromIntegral size - 1]

refuseUncounted :: C.CSet -> Word64 -> IO ()
refuseUncounted set index = do
  value <- receiveValue (C.setValue set index)
  failWith ECLOST $
    eventName (valueEvent value) ++ " was not counted: " ++ fromMaybe "" (valueReason value)

-- | Runs an action, and gives its value and its raw counts. With no events it counts those of
-- @PAPIKIT_EVENTS@, or else the default ones that count here.
measure :: Options -> [Event] -> IO a -> IO (a, Result)
measure options events action = withSet options events $ \set -> do
  before <- C.sharings
  check (C.setStart set)
  value <- programWork action
  check (C.setStop set nullPtr 0)
  after <- C.sharings
  (,) value <$> receiveSetResult set (after - before)

-- | Counts applying a function and evaluating the whole of its value. The argument is taken apart
-- because @f x@ would be computed only once, and look free afterwards. Whatever the function
-- forces of an unevaluated argument is counted too.
--
-- > result <- measureNF defaultOptions [papi_tot_ins] sort numbers
measureNF :: NFData b => Options -> [Event] -> (a -> b) -> a -> IO Result
measureNF options events f x = snd <$> measure options events (applyNF f x)

-- | As 'measureNF', but evaluates only as far as the outermost constructor.
measureWHNF :: Options -> [Event] -> (a -> b) -> a -> IO Result
measureWHNF options events f x = snd <$> measure options events (applyWHNF f x)

-- | An action that applies the function afresh each time it runs, and evaluates the whole value.
-- It gives pure work to 'profile', 'sample', 'hotspots' and 'System.PAPI.region'.
applyNF :: NFData b => (a -> b) -> a -> IO ()
applyNF = applyAfresh rnf

-- | As 'applyNF', but evaluates only as far as the outermost constructor.
applyWHNF :: (a -> b) -> a -> IO ()
applyWHNF = applyAfresh rwhnf

{- HLINT ignore applyAfresh "Avoid lambda" -}

-- The application is under the action's own lambda, so that no level of optimisation shares it.
applyAfresh :: (b -> ()) -> (a -> b) -> a -> IO ()
applyAfresh force f x = IO (\world -> seq# (force (f x)) world)
{-# NOINLINE applyAfresh #-}

-- | One measured run, less the cost of measuring: 'sample' with 'samplingRuns' set to 1.
profile :: Options -> Sampling -> [Event] -> IO a -> IO Result
profile options sampling = sample options sampling {samplingRuns = Just 1}

-- | Measures an action many times, less the cost of measuring. The counts are medians, and
-- 'lookupStatistics' has the rest. Events that do not fit on the counters together are counted in
-- several exact passes, so a run may call the action more than once.
--
-- > sample defaultOptions defaultSampling {samplingRuns = Just 100} [] (applyNF sort numbers)
sample :: Options -> Sampling -> [Event] -> IO a -> IO Result
sample options sampling events = takeSteps open (samplingCollectFirst sampling)
  where
    open = do
      mapM_ (requireAtLeast 1 "samplingRuns" . fromIntegral) (samplingRuns sampling)
      mapM_ (requireAtLeast 1 "samplingBudgetNs") (samplingBudgetNs sampling)
      requireAtLeast 0 "samplingWarmup" (fromIntegral (samplingWarmup sampling))
      requireOwnThread options
      withSupportedOptions options $ \how -> withSampling sampling $ \limits ->
        withEvents events $ \names -> receive (C.samplerOpen names how limits)

-- | Opens a sampler and takes it to its end, with or without a collection before each run.
takeSteps :: IO (Ptr C.CSampler) -> Bool -> IO a -> IO Result
takeSteps open collectFirst action =
  onBoundThread . bracket open C.samplerFree $ \sampler -> do
    let loop = do
          step <- receive (C.samplerNext sampler)
          case step of
            C.StepWork -> do
              beginsRun <- C.samplerBeginsRun sampler
              when (collectFirst && beginsRun /= 0) performMajorGC
              measureStep sampler action >> loop
            C.StepNothing -> measureStep sampler (pure ()) >> loop
            _ -> receiveResult (C.samplerResult sampler)
    loop

-- Not inlined, so that the idle step, whose cost is subtracted, runs the same code as the work.
measureStep :: Ptr C.CSampler -> IO a -> IO ()
measureStep sampler action = do
  ownWork (C.samplerBegin sampler)
  _ <- action
  ownWork (C.samplerEnd sampler)
{-# NOINLINE measureStep #-}

requireAtLeast :: Int64 -> String -> Int64 -> IO ()
requireAtLeast least name given =
  when (given < least) . failWith EINVAL $
    name ++ " must be at least " ++ show least ++ ", not " ++ show given

-- | Finds where an event happens. Each time that it has happened another /period/ times
-- (nanoseconds, for a clock; 'Nothing' picks one) the running function is noted, for
-- 'resultHotspots'. That has native symbols, such as @Main_zdwsolve_info@, which
-- 'System.PAPI.Extra.resultFunctions' gives as @Main.$wsolve@. Compile with @-g@, or functions that
-- are private to their module have no symbol, and are summed under @?@.
--
-- Without @-threaded@, all Haskell threads are sampled. Under the simulator, @TOT_INS@ stands in
-- for a clock.
hotspots :: Event -> Maybe Int64 -> IO a -> IO (a, Result)
hotspots = hotspotsIn ThreadScope

-- | As 'hotspots', in 'ThreadScope' or 'ProcessScope'. The second samples every OS thread, so it
-- sees work that is spread by @forkIO@ or @par@.
hotspotsIn :: Scope -> Event -> Maybe Int64 -> IO a -> IO (a, Result)
hotspotsIn scope event period action = onBoundThread $
  mask $ \restore -> do
    mapM_ (requireAtLeast 1 "the period") period
    let how =
          C.zeroHotspotsOptions
            { C.hotspotsOptionsPeriod = fromMaybe 0 period,
              C.hotspotsOptionsScope = fromIntegral (enumCode scope)
            }
    withEvents [event] $ \name -> C.withHotspotsOptions how (check . C.hotspotsStart name)
    value <- restore action `onException` (C.hotspotsStop nullPtr >>= C.failureFree)
    (,) value <$> receiveResult C.hotspotsStop
