-- | Count what code costs the processor: instructions, cycles, cache misses, page faults and any
-- other event that libpapi or Linux knows. A count is right, or it says why it is not.
--
-- > import Data.List (sort)
-- > import System.PAPI
-- >
-- > main :: IO ()
-- > main = do
-- >   [faults] <- withCounters [papi_page_faults] (readFile "/etc/passwd" >>= print . length)
-- >   print faults
-- >   measureNF defaultOptions [] sort [100000, 99999 .. 1 :: Int] >>= printResult
--
-- Nothing needs setting up, and 'simulate' makes presets such as 'papi_tot_ins' count on any
-- machine. Failures are thrown as t'PapiError'. "System.PAPI.Extra" has baselines for tests, a
-- result's gaps and environment, and more ways to compare. Template Haskell can count too, with or
-- without @-fexternal-interpreter@.
module System.PAPI
  ( -- * Counting an action or a function
    withCounters,
    measure,
    measureNF,
    measureWHNF,

    -- * Options
    Options (optScope, optDomain, optPid, optMultiplex, optSkipUnavailable, optSplitGC),
    defaultOptions,
    Scope (..),
    Domain (..),

    -- * Profiling and sampling
    profile,
    sample,
    Sampling (samplingRuns, samplingBudgetNs, samplingWarmup, samplingSettle, samplingCollectFirst),
    defaultSampling,
    applyNF,
    applyWHNF,
    hotspots,

    -- * Regions
    -- $regions
    region,
    beginRegion,
    endRegion,
    configureRegions,
    regions,
    takeRegions,

    -- * Results
    Result,

    -- ** Counts
    lookupCount,
    lookupValue,
    resultValues,
    Value (..),
    Source (..),
    Quality (..),
    lookupStatistics,
    Statistics (..),
    lookupMetric,
    resultMetrics,
    Metric (..),
    resultHotspots,
    Hotspot (..),
    resultNotes,
    resultTypedNotes,
    TypedNote (noteKind, noteText, noteFigures),

    -- ** Regions and threads
    lookupRegion,
    resultRegions,
    resultThreads,

    -- ** As a table
    resultRows,
    ResultRow
      ( rowRank,
        rowPid,
        rowTid,
        rowThread,
        rowRegion,
        rowCalls,
        rowElapsedNs,
        rowEvent,
        rowCount,
        rowSelf,
        rowGC,
        rowOverhead,
        rowSource,
        rowDomain,
        rowQuality
      ),

    -- ** Merging
    mergeResults,
    MergeAs (..),

    -- ** Other facts
    -- | Each is 'Nothing' for a result that it does not apply to.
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

    -- ** Printing, saving and loading
    printResult,
    hPrintResult,
    renderResult,
    saveResult,
    loadResult,
    parseResult,
    Format (..),
    sourceName,
    domainName,
    qualityName,
    scopeName,

    -- * Comparing
    compareResults,
    CompareOptions (compareConfidence, compareFailOver),
    defaultCompareOptions,
    Comparison,
    comparisonChanges,
    comparisonFailures,
    Change (..),
    printComparison,
    hPrintComparison,
    renderComparison,
    saveComparison,

    -- * Event sets
    EventSet,
    withEventSet,
    openEventSet,
    newEventSet,
    closeEventSet,

    -- ** Choosing events
    addEvents,
    removeEvent,
    clearEvents,
    eventSetEvents,

    -- ** Counting
    whileCounting,
    startEventSet,
    stopEventSet,
    resetEventSet,

    -- ** Reading
    readEventSet,
    eventSetValues,
    eventSetResult,
    readInto,
    accumInto,
    CountElement,

    -- * Threads
    -- $threads
    onBoundThread,

    -- * Errors
    PapiError (..),
    Status (..),
    allStatuses,
    statusCode,
    statusFromCode,

    -- * This machine
    simulate,
    doctor,
    availableEvents,
    describeEvent,
    EventInfo (..),
    describeMachine,
    Machine (..),
    components,
    Component (..),
    nativeEvents,
    releaseCounters,
    papikitVersion,

    -- * Timers
    realTimeNs,
    threadCpuTimeNs,
    processCpuTimeNs,

    -- * Events
    Event,
    namedEvent,
    eventName,
    eventCode,
    allEvents,

    -- ** The table
    module System.PAPI.EventTable,
  )
where

import System.PAPI.Compare
import System.PAPI.Error
import System.PAPI.Event
import System.PAPI.EventSet
import System.PAPI.EventTable
import System.PAPI.Machine
import System.PAPI.Measure
import System.PAPI.Region
import System.PAPI.Result
import System.PAPI.Runtime
import System.PAPI.Status
import System.PAPI.Types

-- $regions
-- Regions are fit to leave in a program: their memory grows with the number of names, not of
-- calls. @PAPIKIT_REGIONS=off@ turns them off, @PAPIKIT_OUTPUT@ names a file or a folder that
-- keeps them however the program ends, and @papikit stat@ shows them in its report.

-- $threads
-- A measurement counts the Haskell thread that runs it, with the foreign calls that this makes and
-- the garbage collection that its OS thread does meanwhile. Other Haskell threads are left out,
-- even those that it forks; 'ProcessScope' takes them in.
--
-- With @-threaded@ and in GHCi, each measurement holds an OS thread until it ends. Without
-- @-threaded@, counting pauses while another Haskell thread runs. A program that is linked with
-- @-dynamic@ and without @-threaded@ can do neither, and refuses to count while it has a second
-- thread. A count there includes the threads that its own action forks, and has a note if it does.
--
-- With @-threaded@, a measurement or an outermost region on a @forkIO@ thread moves its action to a
-- bound thread, where it sees another @myThreadId@. In a loop, put one 'onBoundThread' around it
-- all. A result has a note if other OS threads shared in its collections, as they do under
-- @+RTS -N@ without @-qg@.
--
-- Without @-threaded@, each pause adds microseconds to the thread's count, so after many quick
-- switches its clocks and hardware events are 'Estimated'. To measure threads that mostly talk to
-- each other, use 'ProcessScope', in which a block never pauses. A region's elapsed time leaves out
-- the other threads' time, and regions in 'ProcessScope' need @-threaded@ to count other threads.
--
-- An exception, asynchronous or not, stops and frees the counters and passes through.
