{-# LANGUAGE CApiFFI #-}

-- | The C functions, checked against their headers. Calls that take part in a measurement, or only
-- copy from memory, are @unsafe@: a @safe@ one may wake another thread, which would be counted.
module System.PAPI.Foreign.Calls where

import Data.Int (Int32, Int64)
import Data.Word (Word32, Word64)
import Foreign.C.String (CString)
import Foreign.ForeignPtr (FinalizerPtr)
import Foreign.Ptr (Ptr)
import System.PAPI.Foreign.Structs

-- | A call that gives null for success. See @checked.h@.
type Checked = IO (Ptr CFailure)

-- | The last three parameters of a call that writes text.
type TextWriter = CString -> Word64 -> Ptr Word64 -> Checked

type CSet = Word64

data {-# CTYPE "papikit_comparison" #-} CComparison
data {-# CTYPE "papikit_hs_failure" #-} CFailure
data {-# CTYPE "papikit_result" #-} CResult
data {-# CTYPE "papikit_rows" #-} CRows
data {-# CTYPE "papikit_sampler" #-} CSampler
data {-# CTYPE "papikit_verdict" #-} CVerdict
data {-# CTYPE "const papikit_result" #-} CPart
data {-# CTYPE "const char" #-} CText

-- * Library

foreign import capi unsafe "checked.h text_version"
  version :: CString
foreign import capi unsafe "papikit.h papikit_release"
  release :: IO ()
foreign import capi unsafe "papikit.h papikit_style_for"
  styleFor :: Int32 -> IO Word32
foreign import capi unsafe "checked.h text_source_name"
  sourceName :: Int32 -> CString
foreign import capi unsafe "checked.h text_domain_name"
  domainName :: Int32 -> CString
foreign import capi unsafe "checked.h text_quality_name"
  qualityName :: Int32 -> CString
foreign import capi unsafe "checked.h text_scope_name"
  scopeName :: Int32 -> CString
foreign import capi unsafe "checked.h papikit_hs_failure_status"
  failureStatus :: Ptr CFailure -> IO Int32
foreign import capi unsafe "checked.h papikit_hs_failure_message"
  failureMessage :: Ptr CFailure -> IO CString
foreign import capi unsafe "checked.h papikit_hs_failure_free"
  failureFree :: Ptr CFailure -> IO ()
foreign import ccall "&papikit_hs_set_finalize"
  setFinalize :: FinalizerPtr ()
foreign import ccall "&papikit_hs_result_finalize"
  resultFinalize :: FinalizerPtr CResult
foreign import ccall "&papikit_hs_comparison_finalize"
  comparisonFinalize :: FinalizerPtr CComparison

-- * Event sets

foreign import capi unsafe "checked.h checked_set_create"
  setCreate :: Ptr Options -> Ptr CSet -> Checked
foreign import capi unsafe "checked.h checked_set_open"
  setOpen :: CString -> Ptr Options -> Ptr CSet -> Checked
foreign import capi unsafe "papikit.h papikit_set_destroy"
  setDestroy :: CSet -> IO ()
foreign import capi unsafe "checked.h checked_set_add_named"
  setAddNamed :: CSet -> CString -> Checked
foreign import capi unsafe "checked.h checked_set_remove_named"
  setRemoveNamed :: CSet -> CString -> Checked
foreign import capi unsafe "checked.h checked_set_clear"
  setClear :: CSet -> Checked
foreign import capi unsafe "checked.h checked_set_size"
  setSize :: CSet -> Ptr Word64 -> Checked
foreign import capi unsafe "checked.h papikit_hs_set_size"
  setSizeOrZero :: CSet -> IO Word64
foreign import capi unsafe "checked.h checked_set_value"
  setValue :: CSet -> Word64 -> Ptr Value -> Checked
foreign import capi unsafe "checked.h checked_set_elapsed_ns"
  setElapsedNs :: CSet -> Ptr Int64 -> Checked
foreign import capi unsafe "checked.h checked_set_start"
  setStart :: CSet -> Checked
foreign import capi unsafe "checked.h checked_set_read"
  setRead :: CSet -> Ptr Int64 -> Word64 -> Checked
foreign import capi unsafe "checked.h checked_set_read_f64"
  setReadF64 :: CSet -> Ptr Double -> Word64 -> Checked
foreign import capi unsafe "checked.h checked_set_accum"
  setAccum :: CSet -> Ptr Int64 -> Word64 -> Checked
foreign import capi unsafe "checked.h checked_set_accum_f64"
  setAccumF64 :: CSet -> Ptr Double -> Word64 -> Checked
foreign import capi unsafe "checked.h checked_set_reset"
  setReset :: CSet -> Checked
foreign import capi unsafe "checked.h checked_set_stop"
  setStop :: CSet -> Ptr Int64 -> Word64 -> Checked
foreign import capi unsafe "checked.h checked_set_result"
  setResult :: CSet -> Ptr (Ptr CResult) -> Checked

-- * Allocations

foreign import ccall unsafe "&papikit_hs_allocation_watchers"
  allocationWatchers :: Ptr Int32
foreign import capi unsafe "runtime.h papikit_hs_begin_own_work"
  beginOwnWork :: Int64 -> IO ()
foreign import capi unsafe "runtime.h papikit_hs_end_own_work"
  endOwnWork :: Int64 -> IO ()

-- * Results

foreign import capi unsafe "checked.h checked_result_describe"
  resultDescribe :: Ptr CResult -> Ptr ResultInfo -> Checked
foreign import capi unsafe "checked.h checked_result_value"
  resultValue :: Ptr CResult -> Word64 -> Ptr Value -> Checked
foreign import capi unsafe "checked.h checked_result_find"
  resultFind :: Ptr CResult -> CString -> Ptr Word64 -> Checked
foreign import capi safe "checked.h checked_result_statistics"
  resultStatistics :: Ptr CResult -> Word64 -> Ptr Statistics -> Checked
foreign import capi unsafe "checked.h checked_result_samples"
  resultSamples :: Ptr CResult -> Word64 -> Ptr Int64 -> Word64 -> Checked
foreign import capi unsafe "checked.h checked_result_metric"
  resultMetric :: Ptr CResult -> Word64 -> Ptr Metric -> Checked
foreign import capi unsafe "checked.h checked_result_region"
  resultRegion :: Ptr CResult -> Word64 -> Ptr (Ptr CPart) -> Checked
foreign import capi unsafe "checked.h checked_result_thread"
  resultThread :: Ptr CResult -> Word64 -> Ptr (Ptr CPart) -> Checked
foreign import capi unsafe "checked.h checked_result_interval"
  resultInterval :: Ptr CResult -> Word64 -> Ptr (Ptr CPart) -> Checked
foreign import capi unsafe "checked.h checked_result_hotspot"
  resultHotspot :: Ptr CResult -> Word64 -> Ptr Hotspot -> Checked
foreign import capi unsafe "checked.h checked_result_note"
  resultNote :: Ptr CResult -> Word64 -> Ptr (Ptr CText) -> Checked
foreign import capi unsafe "checked.h checked_result_function"
  resultFunction :: Ptr CResult -> Word64 -> Ptr Function -> Checked
foreign import capi unsafe "checked.h checked_result_line"
  resultLine :: Ptr CResult -> Word64 -> Ptr Line -> Checked
foreign import capi unsafe "checked.h checked_result_note_kind"
  resultNoteKind :: Ptr CResult -> Word64 -> Ptr (Ptr CText) -> Checked
foreign import capi unsafe "checked.h checked_result_note_figure"
  resultNoteFigure :: Ptr CResult -> Word64 -> Ptr CText -> Ptr Int64 -> Checked
foreign import capi unsafe "checked.h checked_result_note_figure_name"
  resultNoteFigureName :: Ptr CResult -> Word64 -> Word64 -> Ptr (Ptr CText) -> Checked
foreign import capi safe "checked.h checked_result_rows"
  resultRows :: Ptr CResult -> Ptr (Ptr CRows) -> Ptr Word64 -> Checked
foreign import capi unsafe "checked.h checked_rows_next"
  rowsNext :: Ptr CRows -> Ptr Row -> Checked
foreign import capi unsafe "papikit.h papikit_rows_free"
  rowsFree :: Ptr CRows -> IO ()
foreign import capi safe "checked.h checked_result_merge"
  resultMerge :: Ptr (Ptr CPart) -> Word64 -> Int32 -> Ptr (Ptr CResult) -> Checked
foreign import capi unsafe "checked.h checked_result_gap"
  resultGap :: Ptr CResult -> Word64 -> Ptr Gap -> Checked
foreign import capi unsafe "checked.h checked_result_environment"
  resultEnvironment :: Ptr CResult -> Word64 -> Ptr Setting -> Checked
foreign import capi safe "checked.h checked_result_format"
  resultFormat :: Ptr CResult -> Int32 -> Word32 -> TextWriter
foreign import capi safe "checked.h checked_result_save"
  resultSave :: Ptr CResult -> Int32 -> CString -> Checked
foreign import capi safe "checked.h checked_result_load"
  resultLoad :: CString -> Ptr (Ptr CResult) -> Checked
foreign import capi safe "checked.h checked_result_parse"
  resultParse :: CString -> Word64 -> Ptr (Ptr CResult) -> Checked

-- * Samplers, regions and hotspots

foreign import capi safe "checked.h checked_sampler_open"
  samplerOpen :: CString -> Ptr Options -> Ptr Sampling -> Ptr (Ptr CSampler) -> Checked
foreign import capi unsafe "checked.h checked_sampler_next"
  samplerNext :: Ptr CSampler -> Ptr Int32 -> Checked
foreign import capi unsafe "runtime.h papikit_hs_sampler_begin"
  samplerBegin :: Ptr CSampler -> IO ()
foreign import capi unsafe "runtime.h papikit_hs_sampler_end"
  samplerEnd :: Ptr CSampler -> IO ()
foreign import capi safe "checked.h checked_sampler_result"
  samplerResult :: Ptr CSampler -> Ptr (Ptr CResult) -> Checked
foreign import capi unsafe "runtime.h papikit_hs_sampler_free"
  samplerFree :: Ptr CSampler -> IO ()
foreign import capi unsafe "runtime.h papikit_hs_region_begin"
  regionBegin :: CString -> IO ()
foreign import capi unsafe "runtime.h papikit_hs_region_end"
  regionEnd :: CString -> IO ()
foreign import capi safe "checked.h checked_regions_configure"
  regionsConfigure :: CString -> Ptr Options -> Checked
foreign import capi safe "checked.h checked_regions_result"
  regionsResult :: Int32 -> Ptr (Ptr CResult) -> Checked
foreign import capi unsafe "checked.h checked_hotspots_start"
  hotspotsStart :: CString -> Ptr HotspotsOptions -> Checked
foreign import capi safe "checked.h checked_hotspots_stop"
  hotspotsStop :: Ptr (Ptr CResult) -> Checked

-- * Comparing

foreign import capi safe "checked.h checked_compare"
  compareResults ::
    Ptr CResult -> Ptr CResult -> Ptr CompareOptions -> Ptr (Ptr CComparison) -> Checked
foreign import capi unsafe "checked.h checked_comparison_describe"
  comparisonDescribe :: Ptr CComparison -> Ptr ComparisonInfo -> Checked
foreign import capi unsafe "checked.h checked_comparison_note"
  comparisonNote :: Ptr CComparison -> Word64 -> Ptr (Ptr CText) -> Checked
foreign import capi unsafe "checked.h checked_comparison_change"
  comparisonChange :: Ptr CComparison -> Word64 -> Ptr Change -> Checked
foreign import capi safe "checked.h checked_comparison_format"
  comparisonFormat :: Ptr CComparison -> Int32 -> Word32 -> TextWriter
foreign import capi safe "checked.h checked_comparison_save"
  comparisonSave :: Ptr CComparison -> Int32 -> CString -> Checked

-- * Baselines

foreign import capi safe "checked.h checked_sampler_open_for_baseline"
  samplerOpenForBaseline ::
    CString -> Ptr Options -> Ptr Sampling -> Ptr HotspotsOptions -> Ptr (Ptr CSampler) -> Checked
foreign import capi unsafe "papikit.h papikit_sampler_begins_run"
  samplerBeginsRun :: Ptr CSampler -> IO Int32
foreign import capi safe "checked.h checked_sampler_expect"
  samplerExpect :: Ptr CSampler -> CString -> Ptr BaselineOptions -> Checked
foreign import capi safe "checked.h checked_baseline_check"
  baselineCheck ::
    CString -> Ptr CResult -> Ptr CResult -> Ptr BaselineOptions -> Ptr (Ptr CVerdict) -> Checked
foreign import capi unsafe "checked.h checked_verdict_describe"
  verdictDescribe :: Ptr CVerdict -> Ptr VerdictInfo -> Checked
foreign import capi unsafe "papikit.h papikit_verdict_free"
  verdictFree :: Ptr CVerdict -> IO ()

-- * Events, the machine and timers

foreign import capi unsafe "checked.h text_event_name"
  eventName :: Int32 -> CString
foreign import capi unsafe "papikit.h papikit_event_at"
  eventAt :: Word64 -> Int32
foreign import capi unsafe "papikit.h papikit_event_find"
  eventFind :: CString -> IO Int32
foreign import capi safe "checked.h checked_event_describe"
  eventDescribe :: CString -> Ptr Options -> Ptr EventInfo -> Checked
foreign import capi safe "checked.h checked_component_describe"
  componentDescribe :: Word64 -> Ptr ComponentInfo -> Checked
foreign import capi safe "checked.h checked_component_events"
  componentEvents :: Word64 -> TextWriter
foreign import capi safe "checked.h checked_machine_describe"
  machineDescribe :: Ptr MachineInfo -> Checked
foreign import capi safe "checked.h checked_simulate"
  simulate :: Checked
foreign import capi safe "checked.h checked_simulate_session"
  simulateSession :: CString -> Checked
foreign import capi safe "checked.h checked_doctor"
  doctor :: Int32 -> TextWriter
foreign import capi unsafe "papikit.h papikit_real_ns"
  realNs :: IO Int64
foreign import capi unsafe "papikit.h papikit_thread_cpu_ns"
  threadCpuNs :: IO Int64
foreign import capi unsafe "papikit.h papikit_process_cpu_ns"
  processCpuNs :: IO Int64

-- * GHC's runtime

foreign import capi unsafe "runtime.h papikit_hs_collections"
  collections :: IO Word64
foreign import capi unsafe "runtime.h papikit_hs_sharings"
  sharings :: IO Word64
foreign import capi unsafe "runtime.h papikit_hs_note_sharings"
  noteSharings :: Ptr CResult -> Word64 -> IO ()
foreign import capi unsafe "runtime.h papikit_hs_follows_switches"
  followsSwitches :: IO Bool
foreign import capi unsafe "runtime.h papikit_hs_has_other_threads"
  hasOtherThreads :: IO Bool
foreign import capi unsafe "runtime.h papikit_hs_borrow_thread"
  borrowThread :: IO ()
foreign import capi unsafe "runtime.h papikit_hs_return_thread"
  returnThread :: IO ()
foreign import capi unsafe "runtime.h papikit_hs_skip_region"
  skipRegion :: CString -> CString -> IO ()
