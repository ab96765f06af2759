-- | What was measured. The core's result never changes, so reading it is pure.
module System.PAPI.Result
  ( Result,
    receiveResult,
    receiveSetResult,
    withResult,
    resultValues,
    resultMetrics,
    resultRegions,
    resultThreads,
    resultIntervals,
    resultHotspots,
    resultFunctions,
    resultLines,
    resultNotes,
    resultTypedNotes,
    resultRows,
    resultComplete,
    resultGaps,
    resultEnvironment,
    lookupCount,
    lookupValue,
    lookupAmount,
    lookupStatistics,
    lookupMetric,
    lookupRegion,
    resultScope,
    resultName,
    resultElapsedNs,
    resultCalls,
    resultDiscardedCalls,
    resultRuns,
    resultLostSamples,
    resultRank,
    resultPid,
    resultTid,
    renderResult,
    printResult,
    hPrintResult,
    saveResult,
    loadResult,
    parseResult,
    mergeResults,
  )
where

import Control.Exception (bracket, handle, mask_, try)
import Control.Monad (foldM, mfilter, replicateM, (<=<))
import qualified Data.ByteString as Bytes
import Data.Int (Int64)
import Data.List (find)
import Data.Word (Word32, Word64)
import Foreign.ForeignPtr (ForeignPtr, newForeignPtr, withForeignPtr)
import Foreign.Marshal (alloca, allocaArray, peekArray, withArrayLen, withMany)
import Foreign.Ptr (Ptr, castPtr)
import Foreign.Storable (peek)
import System.IO (Handle, stdout)
import System.IO.Unsafe (unsafeDupablePerformIO, unsafePerformIO)
import System.PAPI.Error
import System.PAPI.Event
import qualified System.PAPI.Foreign.Calls as C
import System.PAPI.Foreign.Convert
import qualified System.PAPI.Foreign.Structs as C
import System.PAPI.Foreign.Text
import System.PAPI.Types

-- | What a block, a sample, regions, hotspots or a whole program measured. A region and a thread
-- are results too. It is an ordinary immutable value, which any thread may use.
data Result = Result
  { -- | The whole result, of which this may be a part.
    owner :: !(ForeignPtr C.CResult),
    address :: !(Ptr C.CResult)
  }

-- | The table of counts and derived metrics.
instance Show Result where
  show = withoutFinalNewline . renderResult TextFormat

-- | Takes over the result that a call makes.
receiveResult :: (Ptr (Ptr C.CResult) -> C.Checked) -> IO Result
receiveResult call = mask_ $ do
  made <- receive call
  (`Result` made) <$> newForeignPtr C.resultFinalize made

-- | A set's result, given how far 'C.sharings' rose while it ran.
receiveSetResult :: C.CSet -> Word64 -> IO Result
receiveSetResult set sharings = do
  result <- receiveResult (C.setResult set)
  result <$ withResult result (`C.noteSharings` sharings)

withResult :: Result -> (Ptr C.CResult -> IO a) -> IO a
withResult result use = withForeignPtr (owner result) (const (use (address result)))

inspect :: (Ptr C.CResult -> IO a) -> Result -> a
inspect use result = unsafeDupablePerformIO (withResult result use)

summary :: Result -> C.ResultInfo
summary = inspect (\p -> C.receiveResultInfo (check . C.resultDescribe p))

listOf :: (C.ResultInfo -> Word64) -> (Ptr C.CResult -> Word64 -> IO a) -> Result -> [a]
listOf size item result =
  [inspect (`item` index) result | index <- takeWhile (< size (summary result)) [0 ..]]

structsOf ::
  (C.ResultInfo -> Word64) ->
  ((Ptr s -> IO ()) -> IO s) ->
  (Ptr C.CResult -> Word64 -> Ptr s -> C.Checked) ->
  Result ->
  [s]
structsOf size receiver call = listOf size (\p index -> receiver (check . call p index))

partsOf ::
  (C.ResultInfo -> Word64) ->
  (Ptr C.CResult -> Word64 -> Ptr (Ptr C.CPart) -> C.Checked) ->
  Result ->
  [Result]
partsOf size part result =
  Result (owner result) . castPtr <$> listOf size (\p -> receive . part p) result

-- | Each event's count, in the order asked.
resultValues :: Result -> [Value]
resultValues = map toValue . structsOf C.resultInfoValues C.receiveValue C.resultValue

-- | The derived metrics. One with a missing input or a zero divisor is left out.
resultMetrics :: Result -> [Metric]
resultMetrics = map toMetric . structsOf C.resultInfoMetrics C.receiveMetric C.resultMetric

-- | The regions directly inside a result, a thread or a region.
resultRegions :: Result -> [Result]
resultRegions = partsOf C.resultInfoRegions C.resultRegion

-- | Each OS thread's part.
resultThreads :: Result -> [Result]
resultThreads = partsOf C.resultInfoThreads C.resultThread

-- | The counts over time of @papikit stat --interval@, each with its end in nanoseconds since the
-- run began.
resultIntervals :: Result -> [(Int64, Result)]
resultIntervals = map withEnd . partsOf C.resultInfoIntervals C.resultInterval
  where
    withEnd interval = (C.resultInfoEndNs (summary interval), interval)

-- | What 'System.PAPI.hotspots' found, hottest first.
resultHotspots :: Result -> [Hotspot]
resultHotspots = map toHotspot . structsOf C.resultInfoHotspots C.receiveHotspot C.resultHotspot

-- | The functions of its profile, hottest first.
resultFunctions :: Result -> [Function]
resultFunctions =
  map toFunction . structsOf C.resultInfoFunctions C.receiveFunction C.resultFunction

-- | The source lines of its profile, hottest first.
resultLines :: Result -> [Line]
resultLines = map toLine . structsOf C.resultInfoLines C.receiveLine C.resultLine

-- | A line on each thing that is missing or went wrong.
resultNotes :: Result -> [String]
resultNotes = listOf C.resultInfoNotes (\p -> receiveString . C.resultNote p)

-- | Each of 'resultNotes', with the kind and figures that a program can act on.
resultTypedNotes :: Result -> [TypedNote]
resultTypedNotes = listOf C.resultInfoNotes $ \p index -> do
  let figuresFrom position = do
        key <- receive (C.resultNoteFigureName p index position)
        name <- peekText (castPtr key)
        if null name
          then pure []
          else do
            figure <- receive (C.resultNoteFigure p index key)
            ((name, figure) :) <$> figuresFrom (position + 1)
  TypedNote
    <$> receiveString (C.resultNoteKind p index)
    <*> receiveString (C.resultNote p index)
    <*> figuresFrom 0

-- | A row for each event of the totals, and of each region, rank and thread, as in CSV.
resultRows :: Result -> [ResultRow]
resultRows result = unsafePerformIO . withResult result $ \p -> alloca $ \size ->
  bracket (receive (\place -> C.resultRows p place size)) C.rowsFree $ \rows -> do
    count <- fromIntegral <$> peek size
    replicateM count (toRow <$> C.receiveRow (check . C.rowsNext rows))

-- | Whether nothing that should have been counted is missing. A comparison with limits refuses a
-- result that is not complete.
resultComplete :: Result -> Bool
resultComplete = (/= 0) . C.resultInfoComplete . summary

-- | What the result lacks.
resultGaps :: Result -> [Gap]
resultGaps = map toGap . structsOf C.resultInfoGaps C.receiveGap C.resultGap

-- | The facts about where it was measured, by name: @processor@, @libc@, @runtime@ and others, and
-- each environment variable that changes what is run or counted.
resultEnvironment :: Result -> [(String, String)]
resultEnvironment =
  map toSetting . structsOf C.resultInfoEnvironment C.receiveSetting C.resultEnvironment

-- | An event's count, unless it is absent or was not counted; 'lookupValue' tells which, and why.
lookupCount :: Event -> Result -> Maybe Int64
lookupCount event = valueCount <=< lookupValue event

-- | An event's count with its origin, if the event is in the result.
lookupValue :: Event -> Result -> Maybe Value
lookupValue event result = do
  index <- indexOf event result
  pure (inspect (\p -> receiveValue (C.resultValue p index)) result)

-- | An event's count with its fraction, which 'lookupCount' rounds, and its unit: @Joules@, say, or
-- empty for a plain count.
lookupAmount :: Event -> Result -> Maybe (Double, String)
lookupAmount event result = do
  index <- indexOf event result
  toAmount (inspect (\p -> C.receiveValue (check . C.resultValue p index)) result)

-- | An event's runs, unless it is absent or was not counted.
lookupStatistics :: Event -> Result -> Maybe Statistics
lookupStatistics event result = do
  index <- lookupCount event result *> indexOf event result
  pure . flip inspect result $ \p -> do
    statistics <- C.receiveStatistics (check . C.resultStatistics p index)
    let size = C.statisticsRuns statistics
    allocaArray (fromIntegral size) $ \counts -> do
      check (C.resultSamples p index counts size)
      toStatistics statistics <$> peekArray (fromIntegral size) counts

indexOf :: Event -> Result -> Maybe Word64
indexOf event = inspect $ \p ->
  handle (\PapiError {} -> pure Nothing) $ Just <$> withEvents [event] (receive . C.resultFind p)

-- | A derived metric, by its 'metricName'.
lookupMetric :: String -> Result -> Maybe Double
lookupMetric name = fmap metricValue . find ((== name) . metricName) . resultMetrics

-- | A region by its path, outermost first: @lookupRegion [\"solve\", \"sweep\"]@.
lookupRegion :: [String] -> Result -> Maybe Result
lookupRegion path result = foldM inner result path
  where
    inner outer name = find ((== Just name) . resultName) (resultRegions outer)

-- | Whose work was counted.
resultScope :: Result -> Scope
resultScope = fromCode . max 0 . C.resultInfoScope . summary

-- | The name of a region or a thread.
resultName :: Result -> Maybe String
resultName = unlessEmpty . C.resultInfoName . summary

-- | Wall time, in nanoseconds.
resultElapsedNs :: Result -> Maybe Int64
resultElapsedNs = number C.resultInfoElapsedNs

number :: Num a => (C.ResultInfo -> Int64) -> Result -> Maybe a
number field = fmap fromIntegral . mfilter (>= 0) . Just . field . summary

-- | How many calls of a region were counted.
resultCalls :: Result -> Maybe Int
resultCalls = number C.resultInfoCalls

-- | How many calls of a region were not counted. The whole result's 'resultNotes' say why.
resultDiscardedCalls :: Result -> Maybe Int
resultDiscardedCalls = number C.resultInfoDiscarded

-- | How many runs a sample has.
resultRuns :: Result -> Maybe Int
resultRuns = number C.resultInfoRuns

-- | How many samples are in no hotspot, for want of room.
resultLostSamples :: Result -> Maybe Int
resultLostSamples = number C.resultInfoLostSamples

-- | A thread's MPI rank.
resultRank :: Result -> Maybe Int
resultRank = number C.resultInfoRank

-- | A thread's process id.
resultPid :: Result -> Maybe Int
resultPid = number C.resultInfoPid

-- | A thread's id in the kernel.
resultTid :: Result -> Maybe Int
resultTid = number C.resultInfoTid

formatter :: Format -> Result -> Word32 -> C.TextWriter
formatter format result style buffer capacity size =
  withResult result $ \p -> C.resultFormat p (enumCode format) style buffer capacity size

-- | The result as text, with no colour. 'MarkdownFormat' throws a t'PapiError'.
renderResult :: Format -> Result -> String
renderResult format result = decode (unsafePerformIO (receiveText (formatter format result 0)))

-- | 'hPrintResult' to standard output.
printResult :: Result -> IO ()
printResult = hPrintResult stdout

-- | Writes the table in UTF-8 whatever the locale, and in colour on a terminal unless @NO_COLOR@
-- is set.
hPrintResult :: Handle -> Result -> IO ()
hPrintResult output = hPutStyled output . formatter TextFormat

-- | Replaces the file atomically: a failure leaves the old one whole.
saveResult :: Format -> FilePath -> Result -> IO ()
saveResult format path result =
  withResult result $ \p -> withPath path (check . C.resultSave p (enumCode format))

-- | Reads the JSON that any language or the @papikit@ command saved. Given a directory, it merges
-- the ranks of the job in it, or the journals of its processes.
loadResult :: FilePath -> IO Result
loadResult path = withPath path (receiveResult . C.resultLoad)

-- | The inverse of @'renderResult' 'JsonFormat'@.
parseResult :: String -> Either PapiError Result
parseResult json = unsafePerformIO . try . Bytes.useAsCStringLen (encode json) $ \(text, size) ->
  receiveResult (C.resultParse text (fromIntegral size))

-- | One result made of several. Those that do not belong together give 'System.PAPI.EMISMATCH'.
mergeResults :: MergeAs -> [Result] -> Either PapiError Result
mergeResults how results = unsafePerformIO . try . withMany withResult results $ \parts ->
  withArrayLen (map castPtr parts) $ \count array ->
    receiveResult (C.resultMerge array (fromIntegral count) (enumCode how))
