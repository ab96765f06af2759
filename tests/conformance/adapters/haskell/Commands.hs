{-# LANGUAGE LambdaCase #-}

-- | Each conformance command, as calls on "System.PAPI".
module Commands (Session, newSession, perform, splitOn) where

import Constants (constants)
import Control.Exception (evaluate, throwIO)
import Control.Monad (mfilter, replicateM_)
import Data.IORef
import Data.Int (Int64)
import Data.List (intercalate)
import Data.Maybe (fromMaybe, listToMaybe)
import Foreign (FunPtr, Ptr, Storable, allocaBytes, peekArray, withArray)
import Foreign.C.String (CString, withCAString)
import Numeric (showFFloat)
import System.Mem (performMajorGC)
import System.PAPI
import System.PAPI.Extra
import System.Posix.DynamicLinker (RTLDFlags (RTLD_NOW), dlopen, dlsym)

type Workload = CString -> Int64 -> IO Int64

foreign import ccall unsafe "dynamic" callWorkload :: FunPtr Workload -> Workload

data Session = Session
  { workload :: Workload,
    chosenOptions :: IORef Options,
    sets :: IORef [(String, EventSet)],
    results :: IORef [(String, Result)]
  }

newSession :: FilePath -> IO Session
newSession library = do
  function <- dlopen library [RTLD_NOW] >>= (`dlsym` "workload_run")
  Session (callWorkload function) <$> newIORef defaultOptions <*> newIORef [] <*> newIORef []

perform :: Session -> [String] -> IO [String]
perform session command = do
  options <- readIORef (chosenOptions session)
  case command of
    ["work", w, n] -> withWork w n (fmap (pure . show))
    "options" : scope : domain : flags ->
      done (writeIORef (chosenOptions session) $! parseOptions scope domain (concatMap items flags))
    ["events"] -> pure [name ++ "=" ++ number (eventCode event) | (name, event) <- constants]
    ["statuses"] -> pure [show status ++ "=" ++ show (statusCode status) | status <- allStatuses]
    ["describe", spelling] -> do
      info <- describeEvent options (namedEvent spelling)
      pure [eventName (infoEvent info), show (infoStatus info)]
    ["machine"] -> do
      machine <- describeMachine
      pure (map show [machineHardwareCounters machine, machineCpus machine])
    ["timers", w, n] -> withWork w n $ \action -> do
      let clocks = sequence [realTimeNs, threadCpuTimeNs]
      before <- clocks
      map show . zipWith subtract before <$> (action >> clocks)
    ["create", s] -> keep sets s (newEventSet options)
    ["open", s, events] -> keep sets s (openEventSet options (eventList events))
    ["scope", r, events, w, n] ->
      keep results r (snd <$> withWork w n (measure options (eventList events)))
    ["profile", r, events, warmup, w, n] ->
      keep results r (withWork w n (profile options (sampling warmup "0" "0") (eventList events)))
    ["sample", r, events, warmup, runs, budget, w, n] ->
      keep results r . withWork w n $
        sample options (sampling warmup runs budget) (eventList events)
    ["settled", r, events, runs, w, n] ->
      keep results r . withWork w n $
        sample options (sampling "0" runs "0") {samplingSettle = True} (eventList events)
    "merge" : r : how : parts -> do
      way <- present EINVAL (lookup how (zip ["sum", "ranks", "runs"] [MergeSum, MergeRanks, MergeRuns]))
      keep results r (mapM (fetch results) parts >>= either throwIO pure . mergeResults way)
    ["hotspots", r, event, period, w, n] ->
      keep results r (snd <$> withWork w n (hotspots (namedEvent event) (unlessZero period)))
    ["process-hotspots", r, event, period, w, n] ->
      let inProcess = hotspotsIn ProcessScope (namedEvent event) (unlessZero period)
       in keep results r (snd <$> withWork w n inProcess)
    ["regions-configure", events] -> done (configureRegions options (eventList events))
    ["region-begin", name] -> done (beginRegion name)
    ["region-end", name] -> done (endRegion name)
    ["region", name, w, n] -> done (withWork w n (region name))
    ["regions", r, reset] -> keep results r (if reset == "1" then takeRegions else regions)
    ["load", r, file] -> keep results r (loadResult file)
    ["compare", old, new, limits] -> do
      changes <- comparisonChanges <$> compared old new limits []
      pure (show (length (filter changeFailed changes)) : map (decimals 1 . changePercent) changes)
    ["compare-text", old, new] -> pure . renderComparison TextFormat <$> compared old new "" []
    "gate" : old : new : limits : flags -> do
      comparison <- compared old new limits flags
      pure
        [ show (length (comparisonFailures comparison)),
          show (length (comparisonInconclusive comparison)),
          decimals 1 (changePercent =<< listToMaybe (comparisonChanges comparison)),
          intercalate "\n" (comparisonNotes comparison)
        ]
    verb : name : rest
      | Just use <- onSet (verb : rest) -> fetch sets name >>= use
      | Just use <- onResult (verb : rest) -> fetch results name >>= use
    _ -> fail ("unknown command: " ++ unwords command)
  where
    keep table name make = done (make >>= \made -> modifyIORef (table session) ((name, made) :))
    fetch table name =
      maybe (fail ("nothing is called " ++ name)) pure . lookup name =<< readIORef (table session)
    compared old new limits flags = do
      let failOver = [(namedEvent e, read percent) | [e, percent] <- splitOn '=' <$> items limits]
          withoutGC = "without-gc" `elem` (flags :: [String])
          how = defaultCompareOptions {compareFailOver = failOver, compareWithoutGC = withoutGC}
      outcome <- compareResults how <$> fetch results old <*> fetch results new
      either throwIO pure outcome
    withWork :: String -> String -> (IO Int64 -> IO a) -> IO a
    withWork name amount use = do
      size <- evaluate (read amount)
      times <- evaluate (fromIntegral size)
      case name of
        "collect" -> use (0 <$ replicateM_ times performMajorGC)
        -- Evaluated first, or its thunk's work would be counted.
        "allocate" -> evaluate (allocate times) >>= use
        _ -> withCAString name (\text -> use (workload session text size))

allocate :: Int -> IO Int64
allocate 0 = pure 0
allocate times = allocaBytes 100000 (const (pure ())) >> (allocate $! times - 1)

onSet :: [String] -> Maybe (EventSet -> IO [String])
onSet = \case
  ["destroy"] -> Just (done . closeEventSet)
  ["add", name] -> (\event set -> done (addEvents set [event])) <$> lookup name constants
  ["add-named", spelling] -> Just (\set -> done (addEvents set [namedEvent spelling]))
  ["remove", spelling] -> Just (\set -> done (removeEvent set (namedEvent spelling)))
  ["clear"] -> Just (done . clearEvents)
  ["list"] -> Just (fmap (map eventName) . eventSetEvents)
  ["start"] -> Just (done . startEventSet)
  ["reset"] -> Just (done . resetEventSet)
  ["stop"] -> Just (fmap (map number) . stopEventSet)
  ["read", "i64", size] -> Just (buffered whole size . readInto)
  ["read", "f64", size] -> Just (buffered real size . readInto)
  ["accum", "i64", size] -> Just (buffered whole size . accumInto)
  ["accum", "f64", size] -> Just (buffered real size . accumInto)
  ["origin", index] -> Just (\set -> origin <$> (eventSetValues set >>= at index))
  _ -> Nothing
  where
    whole = number . mfilter (/= (minBound :: Int64)) . Just
    real = decimals 0 . mfilter (not . isNaN) . Just

buffered :: (Storable a, Num a) => (a -> String) -> String -> (Ptr a -> Int -> IO ()) -> IO [String]
buffered format size fill =
  withArray (replicate (read size) 7) $ \buffer ->
    fill buffer (read size) >> map format <$> peekArray (read size) buffer

onResult :: [String] -> Maybe (Result -> IO [String])
onResult = \case
  ["value", path, event] -> Just $ \result -> do
    value <- within path result >>= present ENOEVNT . lookupValue (namedEvent event)
    pure (map (number . ($ value)) [valueCount, valueSelf, valueGC] ++ origin value)
  ["calls", path] -> Just $ \result -> do
    found <- within path result
    pure (map number [resultCalls found, resultDiscardedCalls found])
  ["shape"] -> Just $ \result -> do
    let sizes = [length . resultValues, length . resultRegions, length . resultThreads]
    pure (scopeName (resultScope result) : map (show . ($ result)) sizes)
  ["statistics", event] -> Just $ \result -> do
    _ <- present ENOEVNT (lookupValue (namedEvent event) result)
    let found = lookupStatistics (namedEvent event) result
        runs = foldMap statisticsRuns found
        bound field = number (field <$> found)
        median = decimals 0 (statisticsMedian <$> found)
    pure ([show (length runs), bound statisticsMin, median, bound statisticsMax] ++ map show runs)
  ["metric", name] -> Just (\result -> pure [decimals 3 (lookupMetric name result)])
  ["intervals", event] -> Just $ \result ->
    pure (concat [[show end, number (lookupCount (namedEvent event) part)] | (end, part) <- resultIntervals result])
  ["hotspot", index] -> Just $ \result -> do
    hotspot <- at index (resultHotspots result)
    pure [hotspotFunction hotspot, decimals 0 (Just (100 * hotspotShare hotspot))]
  ["line", index] -> Just $ \result -> do
    found <- at index (resultLines result)
    pure (map ($ found) [lineFile, show . lineNumber, lineFunction, eventName . lineEvent, show . lineCount])
  ["function", index] -> Just $ \result -> do
    found <- at index (resultFunctions result)
    pure . map ($ found) $
      [functionName, functionModule, fromMaybe "" . functionFile, number . functionLine]
        ++ [number . functionCalls, show . functionSelfCount, show . functionCount]
        ++ [eventName . functionEvent, qualityName . functionQuality]
  ["notes"] -> Just (\result -> pure [intercalate "\n" (resultNotes result)])
  ["note", index] -> Just $ \result -> do
    note <- at index (resultTypedNotes result)
    pure (noteKind note : noteText note : [name ++ "=" ++ show n | (name, n) <- noteFigures note])
  ["rows"] -> Just $ \result -> do
    let columns =
          [number . rowRank, number . rowTid, fromMaybe "" . rowRegion, number . rowCalls]
            ++ [eventName . rowEvent, number . rowCount, number . rowSelf, qualityName . rowQuality]
    pure [column row | row <- resultRows result, column <- columns]
  ["complete"] -> Just $ \result -> do
    let fields gap = [gapWhat gap, gapWhere gap, show (gapCount gap)]
    pure (show (fromEnum (resultComplete result)) : concatMap fields (resultGaps result))
  ["environment", name] -> Just (pure . pure . fromMaybe "none" . lookup name . resultEnvironment)
  ["format", "text"] -> rendered TextFormat
  ["format", "json"] -> rendered JsonFormat
  ["format", "csv"] -> rendered CsvFormat
  ["save", file] -> Just (done . saveResult JsonFormat file)
  _ -> Nothing
  where
    rendered format = Just (\result -> pure [renderResult format result])
    within path = present EINVAL . lookupRegion (if null path then [] else splitOn '/' path)

parseOptions :: String -> String -> [String] -> Options
parseOptions scope domain flags =
  defaultOptions
    { optScope = named scopeName scope,
      optDomain = named domainName domain,
      optSkipUnavailable = "skip" `elem` flags,
      optMultiplex = "multiplex" `elem` flags,
      optSplitGC = "gc" `elem` flags,
      optDescendants = "descendants" `elem` flags
    }
  where
    named :: (Enum a, Bounded a) => (a -> String) -> String -> a
    named _ "default" = minBound
    named nameOf word = head (filter ((== word) . nameOf) [minBound ..])

sampling :: String -> String -> String -> Sampling
sampling warmup runs budget =
  defaultSampling
    { samplingWarmup = read warmup,
      samplingRuns = unlessZero runs,
      samplingBudgetNs = (* 1000000) <$> unlessZero budget
    }

unlessZero :: Read a => String -> Maybe a
unlessZero = fmap read . mfilter (/= "0") . Just

eventList :: String -> [Event]
eventList events = [namedEvent event | not (null events), event <- splitOn ',' events]

items :: String -> [String]
items = filter (not . null) . splitOn ','

splitOn :: Eq a => a -> [a] -> [[a]]
splitOn separator whole = case break (== separator) whole of
  (part, _ : rest) -> part : splitOn separator rest
  (part, []) -> [part]

-- | Haskell has 'Nothing' where C has an error.
present :: Status -> Maybe a -> IO a
present status = maybe (throwIO (PapiError status "it is not in the result")) pure

at :: String -> [a] -> IO a
at index = present EINVAL . listToMaybe . drop (read index)

done :: IO a -> IO [String]
done = ([] <$)

origin :: Value -> [String]
origin value =
  map ($ value) [sourceName . valueSource, domainName . valueDomain, qualityName . valueQuality]

number :: Show a => Maybe a -> String
number = maybe "none" show

decimals :: Int -> Maybe Double -> String
decimals 0 = number . fmap (round :: Double -> Integer)
decimals places = maybe "none" (\x -> showFFloat (Just places) x "")
