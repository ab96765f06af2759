-- | A program for release 1.0, which must keep compiling with warnings as errors. It matches and
-- builds every type whose constructors are exposed, and uses every function at its released type.
module Client where

import Control.DeepSeq (NFData)
import Data.Int (Int32, Int64)
import Foreign.Ptr (Ptr)
import System.IO (Handle)
import System.PAPI

copyChange :: Change -> Change
copyChange (Change a b c d e f g h i) = Change a b c d e f g h i

copyComponent :: Component -> Component
copyComponent (Component a b c d) = Component a b c d

copyDomain :: Domain -> Domain
copyDomain given = case given of
  DefaultDomain -> DefaultDomain
  UserDomain -> UserDomain
  KernelDomain -> KernelDomain
  AllDomains -> AllDomains

copyEventInfo :: EventInfo -> EventInfo
copyEventInfo (EventInfo a b c d e f g) = EventInfo a b c d e f g

copyFormat :: Format -> Format
copyFormat given = case given of
  TextFormat -> TextFormat
  JsonFormat -> JsonFormat
  CsvFormat -> CsvFormat
  HtmlFormat -> HtmlFormat
  HtmlTableFormat -> HtmlTableFormat
  MarkdownFormat -> MarkdownFormat
  TerseFormat -> TerseFormat

copyHotspot :: Hotspot -> Hotspot
copyHotspot (Hotspot a b c d) = Hotspot a b c d

copyMachine :: Machine -> Machine
copyMachine (Machine a b c d e f g h i j k) = Machine a b c d e f g h i j k

copyMetric :: Metric -> Metric
copyMetric (Metric a b c d) = Metric a b c d

copyPapiError :: PapiError -> PapiError
copyPapiError (PapiError a b) = PapiError a b

copyQuality :: Quality -> Quality
copyQuality given = case given of
  NotCounted -> NotCounted
  Exact -> Exact
  Estimated -> Estimated
  Simulated -> Simulated

copyScope :: Scope -> Scope
copyScope given = case given of
  DefaultScope -> DefaultScope
  ThreadScope -> ThreadScope
  ChildrenScope -> ChildrenScope
  ProcessScope -> ProcessScope
  CommandScope -> CommandScope

copySource :: Source -> Source
copySource given = case given of
  NoSource -> NoSource
  PapiSource -> PapiSource
  PerfSource -> PerfSource
  RusageSource -> RusageSource
  ValgrindSource -> ValgrindSource
  MixedSource -> MixedSource

copyStatistics :: Statistics -> Statistics
copyStatistics (Statistics a b c d e f) = Statistics a b c d e f

copyStatus :: Status -> Status
copyStatus given = case given of
  OK -> OK
  EINVAL -> EINVAL
  ENOMEM -> ENOMEM
  ESYS -> ESYS
  ECMP -> ECMP
  ECLOST -> ECLOST
  EBUG -> EBUG
  ENOEVNT -> ENOEVNT
  ECNFLCT -> ECNFLCT
  ENOTRUN -> ENOTRUN
  EISRUN -> EISRUN
  ENOEVST -> ENOEVST
  ENOTPRESET -> ENOTPRESET
  ENOCNTR -> ENOCNTR
  EMISC -> EMISC
  EPERM -> EPERM
  ENOINIT -> ENOINIT
  ENOCMP -> ENOCMP
  ENOSUPP -> ENOSUPP
  ENOIMPL -> ENOIMPL
  EBUF -> EBUF
  EINVAL_DOM -> EINVAL_DOM
  EATTR -> EATTR
  ECOUNT -> ECOUNT
  ECOMBO -> ECOMBO
  ECMP_DISABLED -> ECMP_DISABLED
  EDELAY_INIT -> EDELAY_INIT
  EMULPASS -> EMULPASS
  PARTIAL -> PARTIAL
  ETHREAD -> ETHREAD
  EFORKED -> EFORKED
  EMFILE -> EMFILE
  EORDER -> EORDER
  ELIMIT -> ELIMIT
  EIO -> EIO
  EFORMAT -> EFORMAT
  EMISMATCH -> EMISMATCH
  UnknownStatus code -> UnknownStatus code

copyValue :: Value -> Value
copyValue (Value a b c d e f g h i j) = Value a b c d e f g h i j

signatures :: [()]
signatures =
  [ unit (changeRegion :: Change -> Maybe String),
    unit (changeEvent :: Change -> Event),
    unit (changeBefore :: Change -> Maybe Double),
    unit (changeAfter :: Change -> Maybe Double),
    unit (changePercent :: Change -> Maybe Double),
    unit (changeInterval :: Change -> Maybe (Double, Double)),
    unit (changeLimit :: Change -> Maybe Double),
    unit (changeFailed :: Change -> Bool),
    unit (changeStatement :: Change -> String),
    unit (compareConfidence :: CompareOptions -> Double),
    unit (compareFailOver :: CompareOptions -> [(Event, Double)]),
    unit (componentName :: Component -> String),
    unit (componentDescription :: Component -> String),
    unit (componentCounters :: Component -> Int),
    unit (componentDisabled :: Component -> Maybe String),
    unit (infoEvent :: EventInfo -> Event),
    unit (infoDescription :: EventInfo -> String),
    unit (infoStatus :: EventInfo -> Status),
    unit (infoSource :: EventInfo -> Source),
    unit (infoDomain :: EventInfo -> Domain),
    unit (infoQuality :: EventInfo -> Quality),
    unit (infoReason :: EventInfo -> Maybe String),
    unit (hotspotFunction :: Hotspot -> String),
    unit (hotspotModule :: Hotspot -> FilePath),
    unit (hotspotSamples :: Hotspot -> Int64),
    unit (hotspotShare :: Hotspot -> Double),
    unit (machineVendor :: Machine -> String),
    unit (machineModel :: Machine -> String),
    unit (machineHardwareCounters :: Machine -> Int),
    unit (machineCpus :: Machine -> Int),
    unit (machineSockets :: Machine -> Int),
    unit (machineCoresPerSocket :: Machine -> Int),
    unit (machineThreadsPerCore :: Machine -> Int),
    unit (machineMaxMHz :: Machine -> Int),
    unit (machineVirtualized :: Machine -> Bool),
    unit (machineParanoid :: Machine -> Maybe Int),
    unit (machineLibpapiVersion :: Machine -> String),
    unit (metricName :: Metric -> String),
    unit (metricValue :: Metric -> Double),
    unit (metricUnit :: Metric -> String),
    unit (metricEvent :: Metric -> Event),
    unit (optScope :: Options -> Scope),
    unit (optDomain :: Options -> Domain),
    unit (optPid :: Options -> Maybe Int),
    unit (optMultiplex :: Options -> Bool),
    unit (optSkipUnavailable :: Options -> Bool),
    unit (optSplitGC :: Options -> Bool),
    unit (errorStatus :: PapiError -> Status),
    unit (errorMessage :: PapiError -> String),
    unit (samplingRuns :: Sampling -> Maybe Int),
    unit (samplingBudgetNs :: Sampling -> Maybe Int64),
    unit (samplingWarmup :: Sampling -> Int),
    unit (samplingCollectFirst :: Sampling -> Bool),
    unit (statisticsRuns :: Statistics -> [Int64]),
    unit (statisticsMin :: Statistics -> Int64),
    unit (statisticsMax :: Statistics -> Int64),
    unit (statisticsMedian :: Statistics -> Double),
    unit (statisticsMean :: Statistics -> Double),
    unit (statisticsStdDev :: Statistics -> Maybe Double),
    unit (valueEvent :: Value -> Event),
    unit (valueCount :: Value -> Maybe Int64),
    unit (valueSelf :: Value -> Maybe Int64),
    unit (valueGC :: Value -> Maybe Int64),
    unit (valueOverhead :: Value -> Maybe Int64),
    unit (valueSource :: Value -> Source),
    unit (valueDomain :: Value -> Domain),
    unit (valueQuality :: Value -> Quality),
    unit (valueShare :: Value -> Maybe Double),
    unit (valueReason :: Value -> Maybe String),
    unit (addEvents :: EventSet -> [Event] -> IO ()),
    unit (allEvents :: [Event]),
    unit (allStatuses :: [Status]),
    unit (applyWHNF :: (a -> b) -> a -> IO ()),
    unit (availableEvents :: IO [Event]),
    unit (beginRegion :: String -> IO ()),
    unit (clearEvents :: EventSet -> IO ()),
    unit (closeEventSet :: EventSet -> IO ()),
    unit (compareResults :: CompareOptions -> Result -> Result -> Either PapiError Comparison),
    unit (comparisonChanges :: Comparison -> [Change]),
    unit (comparisonFailures :: Comparison -> [Change]),
    unit (components :: IO [Component]),
    unit (configureRegions :: Options -> [Event] -> IO ()),
    unit (defaultCompareOptions :: CompareOptions),
    unit (defaultOptions :: Options),
    unit (defaultSampling :: Sampling),
    unit (describeEvent :: Options -> Event -> IO EventInfo),
    unit (describeMachine :: IO Machine),
    unit (doctor :: Format -> IO String),
    unit (domainName :: Domain -> String),
    unit (endRegion :: String -> IO ()),
    unit (eventCode :: Event -> Maybe Int32),
    unit (eventName :: Event -> String),
    unit (eventSetEvents :: EventSet -> IO [Event]),
    unit (eventSetResult :: EventSet -> IO Result),
    unit (eventSetValues :: EventSet -> IO [Value]),
    unit (hPrintComparison :: Handle -> Comparison -> IO ()),
    unit (hPrintResult :: Handle -> Result -> IO ()),
    unit (hotspots :: Event -> Maybe Int64 -> IO a -> IO (a, Result)),
    unit (loadResult :: FilePath -> IO Result),
    unit (lookupCount :: Event -> Result -> Maybe Int64),
    unit (lookupMetric :: String -> Result -> Maybe Double),
    unit (lookupRegion :: [String] -> Result -> Maybe Result),
    unit (lookupStatistics :: Event -> Result -> Maybe Statistics),
    unit (lookupValue :: Event -> Result -> Maybe Value),
    unit (measure :: Options -> [Event] -> IO a -> IO (a, Result)),
    unit (measureWHNF :: Options -> [Event] -> (a -> b) -> a -> IO Result),
    unit (namedEvent :: String -> Event),
    unit (nativeEvents :: Component -> IO [Event]),
    unit (newEventSet :: Options -> IO EventSet),
    unit (onBoundThread :: IO a -> IO a),
    unit (openEventSet :: Options -> [Event] -> IO EventSet),
    unit (papikitVersion :: String),
    unit (parseResult :: String -> Either PapiError Result),
    unit (printComparison :: Comparison -> IO ()),
    unit (printResult :: Result -> IO ()),
    unit (processCpuTimeNs :: IO Int64),
    unit (profile :: Options -> Sampling -> [Event] -> IO a -> IO Result),
    unit (qualityName :: Quality -> String),
    unit (readEventSet :: EventSet -> IO [Maybe Int64]),
    unit (realTimeNs :: IO Int64),
    unit (region :: String -> IO a -> IO a),
    unit (regions :: IO Result),
    unit (releaseCounters :: IO ()),
    unit (removeEvent :: EventSet -> Event -> IO ()),
    unit (renderComparison :: Format -> Comparison -> String),
    unit (renderResult :: Format -> Result -> String),
    unit (resetEventSet :: EventSet -> IO ()),
    unit (resultCalls :: Result -> Maybe Int),
    unit (resultDiscardedCalls :: Result -> Maybe Int),
    unit (resultElapsedNs :: Result -> Maybe Int64),
    unit (resultHotspots :: Result -> [Hotspot]),
    unit (resultLostSamples :: Result -> Maybe Int),
    unit (resultMetrics :: Result -> [Metric]),
    unit (resultName :: Result -> Maybe String),
    unit (resultNotes :: Result -> [String]),
    unit (resultPid :: Result -> Maybe Int),
    unit (resultRank :: Result -> Maybe Int),
    unit (resultRegions :: Result -> [Result]),
    unit (resultRuns :: Result -> Maybe Int),
    unit (resultScope :: Result -> Scope),
    unit (resultThreads :: Result -> [Result]),
    unit (resultTid :: Result -> Maybe Int),
    unit (resultValues :: Result -> [Value]),
    unit (sample :: Options -> Sampling -> [Event] -> IO a -> IO Result),
    unit (saveComparison :: Format -> FilePath -> Comparison -> IO ()),
    unit (saveResult :: Format -> FilePath -> Result -> IO ()),
    unit (scopeName :: Scope -> String),
    unit (sourceName :: Source -> String),
    unit (startEventSet :: EventSet -> IO ()),
    unit (statusCode :: Status -> Int32),
    unit (statusFromCode :: Int32 -> Status),
    unit (stopEventSet :: EventSet -> IO [Maybe Int64]),
    unit (takeRegions :: IO Result),
    unit (threadCpuTimeNs :: IO Int64),
    unit (whileCounting :: EventSet -> IO a -> IO a),
    unit (withCounters :: [Event] -> IO a -> IO [Int64]),
    unit (withEventSet :: Options -> [Event] -> (EventSet -> IO a) -> IO a)
  ]
  where
    unit :: a -> ()
    unit _ = ()

accumInto' :: CountElement a => EventSet -> Ptr a -> Int -> IO ()
accumInto' = accumInto

applyNF' :: NFData b => (a -> b) -> a -> IO ()
applyNF' = applyNF

measureNF' :: NFData b => Options -> [Event] -> (a -> b) -> a -> IO Result
measureNF' = measureNF

readInto' :: CountElement a => EventSet -> Ptr a -> Int -> IO ()
readInto' = readInto
