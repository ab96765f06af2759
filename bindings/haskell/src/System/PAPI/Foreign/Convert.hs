-- | Between the header's structs and the public types, whose enums are in the header's order.
module System.PAPI.Foreign.Convert where

import Control.Monad (mfilter)
import Data.ByteString (ByteString)
import Data.Int (Int32, Int64)
import Data.List (intercalate)
import Data.Maybe (fromMaybe)
import Foreign.C.String (CString)
import Foreign.Ptr (Ptr, castPtr, nullPtr)
import Foreign.Storable (Storable (..))
import GHC.ForeignPtr (mallocPlainForeignPtr, unsafeWithForeignPtr)
import Numeric (showFFloat)
import System.PAPI.Error
import System.PAPI.Event
import qualified System.PAPI.Foreign.Calls as C
import qualified System.PAPI.Foreign.Structs as C
import System.PAPI.Foreign.Text
import System.PAPI.Types

-- * Fields

enumCode :: Enum a => a -> Int32
enumCode = fromIntegral . fromEnum

fromCode :: Enum a => Int32 -> a
fromCode = toEnum . fromIntegral

toEvent :: ByteString -> Event
toEvent = namedEvent . decode

unlessEmpty :: ByteString -> Maybe String
unlessEmpty = mfilter (not . null) . Just . decode

unlessNaN :: Double -> Maybe Double
unlessNaN = mfilter (not . isNaN) . Just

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

-- * To C

flagIf :: Num a => Bool -> Int32 -> a
flagIf wanted flag = if wanted then fromIntegral flag else 0

withOptions :: Options -> (Ptr C.Options -> IO a) -> IO a
withOptions options =
  C.withOptions
    C.zeroOptions
      { C.optionsFlags =
          flagIf (optSkipUnavailable options) C.FlagSkipUnavailable
            + flagIf (optMultiplex options) C.FlagMultiplex
            + flagIf (optSplitGC options) C.FlagSplitGc
            + flagIf (optDescendants options) C.FlagDescendants,
        C.optionsScope = enumCode (optScope options),
        C.optionsDomain = enumCode (optDomain options),
        C.optionsPid = maybe 0 fromIntegral (optPid options)
      }

withSampling :: Sampling -> (Ptr C.Sampling -> IO a) -> IO a
withSampling sampling =
  C.withSampling
    C.zeroSampling
      { C.samplingRuns = maybe 0 fromIntegral (samplingRuns sampling),
        C.samplingBudgetNs = fromMaybe 0 (samplingBudgetNs sampling),
        C.samplingWarmup = fromIntegral (samplingWarmup sampling),
        C.samplingFlags = flagIf (samplingSettle sampling) C.SamplingFlagSettle
      }

withCompareOptions :: CompareOptions -> (Ptr C.CompareOptions -> IO a) -> IO a
withCompareOptions options use = withLimits (compareFailOver options) $ \limits ->
  C.withCompareOptions
    C.zeroCompareOptions
      { C.compareOptionsConfidence = compareConfidence options,
        C.compareOptionsFailOver = limits,
        C.compareOptionsFlags = flagIf (compareWithoutGC options) C.CompareFlagWithoutGc
      }
    use

-- | Null if there are none.
withLimits :: [(Event, Double)] -> (CString -> IO a) -> IO a
withLimits [] use = use nullPtr
withLimits limits use = withText (intercalate "," (map limit limits)) use
  where
    limit (event, percent) = eventName event ++ '=' : showFFloat Nothing percent ""

-- * From C

receiveValue :: (Ptr C.Value -> C.Checked) -> IO Value
receiveValue call = toValue <$> C.receiveValue (check . call)

receiveString :: (Ptr (Ptr C.CText) -> C.Checked) -> IO String
receiveString call = receive call >>= peekText . castPtr

toValue :: C.Value -> Value
toValue c =
  Value
    { valueEvent = toEvent (C.valueEvent c),
      valueCount = counted (C.valueCount c),
      valueSelf = counted (C.valueSelf c),
      valueGC = counted (C.valueGc c),
      valueOverhead = counted (C.valueOverhead c),
      valueSource = fromCode (C.valueSource c),
      valueDomain = fromCode (C.valueDomain c),
      valueQuality = fromCode (C.valueQuality c),
      valueShare = unlessNaN (C.valueShare c),
      valueReason = unlessEmpty (C.valueReason c)
    }

toStatistics :: C.Statistics -> [Int64] -> Statistics
toStatistics c runs =
  Statistics
    { statisticsRuns = runs,
      statisticsMin = C.statisticsMin c,
      statisticsMax = C.statisticsMax c,
      statisticsMedian = C.statisticsMedian c,
      statisticsMean = C.statisticsMean c,
      statisticsStdDev = unlessNaN (C.statisticsStddev c)
    }

toMetric :: C.Metric -> Metric
toMetric c =
  Metric
    { metricName = decode (C.metricName c),
      metricValue = C.metricValue c,
      metricUnit = decode (C.metricUnit c),
      metricEvent = toEvent (C.metricEvent c)
    }

toHotspot :: C.Hotspot -> Hotspot
toHotspot c =
  Hotspot
    { hotspotFunction = decode (C.hotspotFunction c),
      hotspotModule = decode (C.hotspotModule c),
      hotspotSamples = C.hotspotSamples c,
      hotspotShare = C.hotspotShare c
    }

toLine :: C.Line -> Line
toLine c =
  Line
    { lineFile = decode (C.lineFile c),
      lineNumber = fromIntegral (C.lineLine c),
      lineFunction = decode (C.lineFunction c),
      lineEvent = toEvent (C.lineEvent c),
      lineCount = C.lineCount c
    }

toFunction :: C.Function -> Function
toFunction c =
  Function
    { functionName = decode (C.functionName c),
      functionModule = decode (C.functionModule c),
      functionFile = unlessEmpty (C.functionFile c),
      functionLine = fromIntegral <$> mfilter (>= 0) (Just (C.functionLine c)),
      functionCalls = mfilter (>= 0) (Just (C.functionCalls c)),
      functionSelfCount = C.functionSelfCount c,
      functionCount = C.functionCount c,
      functionEvent = toEvent (C.functionEvent c),
      functionQuality = fromCode (C.functionQuality c)
    }

toAmount :: C.Value -> Maybe (Double, String)
toAmount c = do
  amount <- unlessNaN (C.valueAmount c)
  pure (amount, decode (C.valueUnit c))

toGap :: C.Gap -> Gap
toGap c =
  Gap
    { gapWhat = decode (C.gapWhat c),
      gapWhere = decode (C.gapWhere c),
      gapRegion = unlessEmpty (C.gapRegion c),
      gapCount = fromIntegral (C.gapCount c),
      gapReason = decode (C.gapReason c)
    }

toRow :: C.Row -> ResultRow
toRow c =
  ResultRow
    { rowRank = fromIntegral <$> counted (C.rowRank c),
      rowPid = fromIntegral <$> counted (C.rowPid c),
      rowTid = fromIntegral <$> counted (C.rowTid c),
      rowThread = unlessEmpty (C.rowThread c),
      rowRegion = unlessEmpty (C.rowRegion c),
      rowCalls = fromIntegral <$> counted (C.rowCalls c),
      rowElapsedNs = counted (C.rowElapsedNs c),
      rowEvent = toEvent (C.rowEvent c),
      rowCount = counted (C.rowValue c),
      rowSelf = counted (C.rowSelf c),
      rowGC = counted (C.rowGc c),
      rowOverhead = counted (C.rowOverhead c),
      rowSource = fromCode (C.rowSource c),
      rowDomain = fromCode (C.rowDomain c),
      rowQuality = fromCode (C.rowQuality c)
    }

toSetting :: C.Setting -> (String, String)
toSetting c = (decode (C.settingName c), decode (C.settingValue c))

toDetail :: C.Change -> Detail
toDetail c =
  Detail
    { detailChange = toChange c,
      detailInconclusive = C.changeInconclusive c /= 0,
      detailRunsNeeded = fromIntegral <$> mfilter (> 0) (Just (C.changeRunsNeeded c)),
      detailShift = unlessNaN (C.changeShift c),
      detailPValue = unlessNaN (C.changePValue c),
      detailGCBefore = unlessNaN (C.changeGcBefore c),
      detailGCAfter = unlessNaN (C.changeGcAfter c)
    }

toChange :: C.Change -> Change
toChange c =
  Change
    { changeRegion = unlessEmpty (C.changeRegion c),
      changeEvent = toEvent (C.changeEvent c),
      changeBefore = unlessNaN (C.changeBefore c),
      changeAfter = unlessNaN (C.changeAfter c),
      changePercent = unlessNaN (C.changePercent c),
      changeInterval = (,) <$> unlessNaN (C.changeLow c) <*> unlessNaN (C.changeHigh c),
      changeLimit = unlessNaN (C.changeLimit c),
      changeFailed = C.changeFailed c /= 0,
      changeStatement = decode (C.changeStatement c)
    }

toEventInfo :: C.EventInfo -> EventInfo
toEventInfo c =
  EventInfo
    { infoEvent = toEvent (C.eventInfoName c),
      infoDescription = decode (C.eventInfoDescription c),
      infoStatus = statusFromCode (C.eventInfoStatus c),
      infoSource = fromCode (C.eventInfoSource c),
      infoDomain = fromCode (C.eventInfoDomain c),
      infoQuality = fromCode (C.eventInfoQuality c),
      infoReason = unlessEmpty (C.eventInfoReason c)
    }

toComponent :: C.ComponentInfo -> Component
toComponent c =
  Component
    { componentName = decode (C.componentInfoName c),
      componentDescription = decode (C.componentInfoDescription c),
      componentCounters = fromIntegral (C.componentInfoCounters c),
      componentDisabled = unlessEmpty (C.componentInfoDisabledReason c)
    }

toMachine :: C.MachineInfo -> Machine
toMachine c =
  Machine
    { machineVendor = decode (C.machineInfoVendor c),
      machineModel = decode (C.machineInfoModel c),
      machineHardwareCounters = fromIntegral (C.machineInfoHardwareCounters c),
      machineCpus = fromIntegral (C.machineInfoCpus c),
      machineSockets = fromIntegral (C.machineInfoSockets c),
      machineCoresPerSocket = fromIntegral (C.machineInfoCoresPerSocket c),
      machineThreadsPerCore = fromIntegral (C.machineInfoThreadsPerCore c),
      machineMaxMHz = fromIntegral (C.machineInfoMaxMhz c),
      machineVirtualized = C.machineInfoVirtualized c /= 0,
      machineParanoid = fromIntegral <$> mfilter (/= minBound) (Just (C.machineInfoParanoid c)),
      machineLibpapiVersion = decode (C.machineInfoLibpapiVersion c)
    }
