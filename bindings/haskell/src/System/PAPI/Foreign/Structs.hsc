-- | The header's structs and enums. The constructors of our enums are in the header's order.
module System.PAPI.Foreign.Structs
  ( enumCode,
    counted,
    receive,
    withOptions,
    withSampling,
    withHotspotsOptions,
    withCompareOptions,
    Step (..),
    Summary (..),
    getSummary,
    getValue,
    getStatistics,
    getMetric,
    getHotspot,
    getChange,
    getEventInfo,
    getComponent,
    getMachine,
  )
where

#include <papikit.h>

import Control.Monad (mfilter)
import Data.Int (Int32, Int64)
import Data.List (intercalate)
import Data.Word (Word32, Word64)
import Foreign.C.String (CString)
import Foreign.Marshal (allocaBytesAligned, fillBytes)
import Foreign.Ptr (Ptr, nullPtr, plusPtr)
import Foreign.Storable (Storable (..))
import GHC.ForeignPtr (mallocPlainForeignPtr, unsafeWithForeignPtr)
import Numeric (showFFloat)
import System.PAPI.Error
import System.PAPI.Event
import qualified System.PAPI.Foreign.Calls as C
import System.PAPI.Foreign.Text
import System.PAPI.Types

-- * Fields

enumCode :: Enum a => a -> Int32
enumCode = fromIntegral . fromEnum

enum :: Enum a => IO Int32 -> IO a
enum = fmap (toEnum . fromIntegral)

int :: IO Int32 -> IO Int
int = fmap fromIntegral

text :: IO CString -> IO String
text field = field >>= peekText

event :: IO CString -> IO Event
event = fmap namedEvent . text

unlessEmpty :: IO CString -> IO (Maybe String)
unlessEmpty = fmap (mfilter (not . null) . Just) . text

unlessNaN :: IO Double -> IO (Maybe Double)
unlessNaN = fmap (mfilter (not . isNaN) . Just)

unlessNegative :: IO Int64 -> IO (Maybe Int64)
unlessNegative = fmap (mfilter (>= 0) . Just)

counted :: Int64 -> Maybe Int64
counted = mfilter (/= minBound) . Just

-- | What a call stores through its last parameter.
receive :: Storable a => (Ptr a -> C.Checked) -> IO a
receive call = do
  -- Cheaper than alloca, and as safe around a call that returns.
  memory <- mallocPlainForeignPtr
  check (unsafeWithForeignPtr memory call)
  unsafeWithForeignPtr memory peek
{-# INLINE receive #-}

-- | A zeroed struct that starts with its size. That field has 32 or 64 bits; on the little-endian
-- machines that papikit supports, one store of 32 serves both.
withStruct :: Int -> (Ptr s -> IO a) -> IO a
withStruct size use = allocaBytesAligned size 8 $ \p -> do
  fillBytes p 0 size
  pokeByteOff p 0 (fromIntegral size :: Word32)
  use p

getStruct :: Int -> (Ptr s -> IO a) -> (Ptr s -> C.Checked) -> IO a
getStruct size fields call = withStruct size $ \p -> check (call p) >> fields p

-- * To C

withOptions :: Options -> (Ptr C.COptions -> IO a) -> IO a
withOptions options use = withStruct #{size papikit_options} $ \p -> do
  #{poke papikit_options, flags} p (sum [bit | (wanted, bit) <- flags, wanted options] :: Word32)
  #{poke papikit_options, scope} p (enumCode (optScope options))
  #{poke papikit_options, domain} p (enumCode (optDomain options))
  #{poke papikit_options, pid} p (maybe 0 fromIntegral (optPid options) :: Int64)
  use p
  where
    flags =
      [ (optSkipUnavailable, #{const PAPIKIT_SKIP_UNAVAILABLE}),
        (optMultiplex, #{const PAPIKIT_MULTIPLEX}),
        (optSplitGC, #{const PAPIKIT_SPLIT_GC})
      ]

withSampling :: Sampling -> (Ptr C.CSampling -> IO a) -> IO a
withSampling (Sampling runs budget warmup _) use = withStruct #{size papikit_sampling} $ \p -> do
  #{poke papikit_sampling, runs} p (maybe 0 fromIntegral runs :: Word64)
  mapM_ (#{poke papikit_sampling, budget_ns} p) budget
  #{poke papikit_sampling, warmup} p (fromIntegral warmup :: Word64)
  use p

withHotspotsOptions :: Maybe Int64 -> (Ptr C.CHotspotsOptions -> IO a) -> IO a
withHotspotsOptions period use = withStruct #{size papikit_hotspots_options} $ \p -> do
  mapM_ (#{poke papikit_hotspots_options, period} p) period
  use p

withCompareOptions :: CompareOptions -> (Ptr C.CCompareOptions -> IO a) -> IO a
withCompareOptions (CompareOptions confidence limits) use =
  withText (intercalate "," (map limit limits)) $ \list ->
    withStruct #{size papikit_compare_options} $ \p -> do
      #{poke papikit_compare_options, confidence} p confidence
      #{poke papikit_compare_options, fail_over} p (if null limits then nullPtr else list)
      use p
  where
    limit (limited, percent) = eventName limited ++ '=' : showFFloat Nothing percent ""

-- * From C

data Step = Done | Work | Idle
  deriving (Enum)

-- | @papikit_result_info@.
data Summary = Summary
  { summaryScope :: Scope,
    summaryName :: Maybe String,
    summaryElapsedNs, summaryCalls, summaryDiscarded, summaryRuns :: Maybe Int64,
    summaryRank, summaryPid, summaryTid, summaryLostSamples :: Maybe Int64,
    summaryValues, summaryMetrics, summaryRegions :: Word64,
    summaryThreads, summaryHotspots, summaryNotes :: Word64
  }

getSummary :: (Ptr C.CResultInfo -> C.Checked) -> IO Summary
getSummary = getStruct #{size papikit_result_info} $ \p ->
  Summary
    <$> enum (max 0 <$> #{peek papikit_result_info, scope} p)
    <*> unlessEmpty (#{peek papikit_result_info, name} p)
    <*> unlessNegative (#{peek papikit_result_info, elapsed_ns} p)
    <*> unlessNegative (#{peek papikit_result_info, calls} p)
    <*> unlessNegative (#{peek papikit_result_info, discarded} p)
    <*> unlessNegative (#{peek papikit_result_info, runs} p)
    <*> unlessNegative (#{peek papikit_result_info, rank} p)
    <*> unlessNegative (#{peek papikit_result_info, pid} p)
    <*> unlessNegative (#{peek papikit_result_info, tid} p)
    <*> unlessNegative (#{peek papikit_result_info, lost_samples} p)
    <*> #{peek papikit_result_info, values} p
    <*> #{peek papikit_result_info, metrics} p
    <*> #{peek papikit_result_info, regions} p
    <*> #{peek papikit_result_info, threads} p
    <*> #{peek papikit_result_info, hotspots} p
    <*> #{peek papikit_result_info, notes} p

getValue :: (Ptr C.CValue -> C.Checked) -> IO Value
getValue = getStruct #{size papikit_value} $ \p ->
  Value
    <$> event (#{peek papikit_value, event} p)
    <*> fmap counted (#{peek papikit_value, count} p)
    <*> fmap counted (#{peek papikit_value, self} p)
    <*> fmap counted (#{peek papikit_value, gc} p)
    <*> fmap counted (#{peek papikit_value, overhead} p)
    <*> enum (#{peek papikit_value, source} p)
    <*> enum (#{peek papikit_value, domain} p)
    <*> enum (#{peek papikit_value, quality} p)
    <*> unlessNaN (#{peek papikit_value, share} p)
    <*> unlessEmpty (#{peek papikit_value, reason} p)

-- | The first argument fetches that many runs.
getStatistics :: (Word64 -> IO [Int64]) -> (Ptr C.CStatistics -> C.Checked) -> IO Statistics
getStatistics getRuns = getStruct #{size papikit_statistics} $ \p ->
  Statistics
    <$> (#{peek papikit_statistics, runs} p >>= getRuns)
    <*> #{peek papikit_statistics, min} p
    <*> #{peek papikit_statistics, max} p
    <*> #{peek papikit_statistics, median} p
    <*> #{peek papikit_statistics, mean} p
    <*> unlessNaN (#{peek papikit_statistics, stddev} p)

getMetric :: (Ptr C.CMetric -> C.Checked) -> IO Metric
getMetric = getStruct #{size papikit_metric} $ \p ->
  Metric
    <$> peekText (p `plusPtr` #{offset papikit_metric, name})
    <*> #{peek papikit_metric, value} p
    <*> text (#{peek papikit_metric, unit} p)
    <*> event (#{peek papikit_metric, event} p)

getHotspot :: (Ptr C.CHotspot -> C.Checked) -> IO Hotspot
getHotspot = getStruct #{size papikit_hotspot} $ \p ->
  Hotspot
    <$> text (#{peek papikit_hotspot, function} p)
    <*> text (#{peek papikit_hotspot, module} p)
    <*> #{peek papikit_hotspot, samples} p
    <*> #{peek papikit_hotspot, share} p

getChange :: (Ptr C.CChange -> C.Checked) -> IO Change
getChange = getStruct #{size papikit_change} $ \p -> do
  low <- unlessNaN (#{peek papikit_change, low} p)
  high <- unlessNaN (#{peek papikit_change, high} p)
  Change
    <$> unlessEmpty (#{peek papikit_change, region} p)
    <*> event (#{peek papikit_change, event} p)
    <*> unlessNaN (#{peek papikit_change, before} p)
    <*> unlessNaN (#{peek papikit_change, after} p)
    <*> unlessNaN (#{peek papikit_change, percent} p)
    <*> pure ((,) <$> low <*> high)
    <*> unlessNaN (#{peek papikit_change, limit} p)
    <*> fmap (/= 0) (int (#{peek papikit_change, failed} p))
    <*> text (#{peek papikit_change, statement} p)

getEventInfo :: (Ptr C.CEventInfo -> C.Checked) -> IO EventInfo
getEventInfo = getStruct #{size papikit_event_info} $ \p ->
  EventInfo
    <$> event (#{peek papikit_event_info, name} p)
    <*> text (#{peek papikit_event_info, description} p)
    <*> fmap statusFromCode (#{peek papikit_event_info, status} p)
    <*> enum (#{peek papikit_event_info, source} p)
    <*> enum (#{peek papikit_event_info, domain} p)
    <*> enum (#{peek papikit_event_info, quality} p)
    <*> unlessEmpty (#{peek papikit_event_info, reason} p)

getComponent :: (Ptr C.CComponent -> C.Checked) -> IO Component
getComponent = getStruct #{size papikit_component_info} $ \p ->
  Component
    <$> text (#{peek papikit_component_info, name} p)
    <*> text (#{peek papikit_component_info, description} p)
    <*> int (#{peek papikit_component_info, counters} p)
    <*> unlessEmpty (#{peek papikit_component_info, disabled_reason} p)

-- | With the number of components.
getMachine :: (Ptr C.CMachine -> C.Checked) -> IO (Machine, Int)
getMachine = getStruct #{size papikit_machine_info} $ \p -> do
  machine <-
    Machine
      <$> text (#{peek papikit_machine_info, vendor} p)
      <*> text (#{peek papikit_machine_info, model} p)
      <*> int (#{peek papikit_machine_info, hardware_counters} p)
      <*> int (#{peek papikit_machine_info, cpus} p)
      <*> int (#{peek papikit_machine_info, sockets} p)
      <*> int (#{peek papikit_machine_info, cores_per_socket} p)
      <*> int (#{peek papikit_machine_info, threads_per_core} p)
      <*> int (#{peek papikit_machine_info, max_mhz} p)
      <*> fmap (/= 0) (int (#{peek papikit_machine_info, virtualized} p))
      <*> fmap readable (#{peek papikit_machine_info, paranoid} p)
      <*> text (#{peek papikit_machine_info, libpapi_version} p)
  (,) machine <$> int (#{peek papikit_machine_info, components} p)
  where
    readable level = if level == (minBound :: Int32) then Nothing else Just (fromIntegral level)
