-- | The plain data that goes into a measurement and comes out of one.
module System.PAPI.Types where

import Data.Int (Int64)
import System.PAPI.Event (Event)
import System.PAPI.Status (Status)

-- | Whose work is counted.
data Scope
  = -- | 'ThreadScope', or 'ProcessScope' when 'optPid' is given.
    DefaultScope
  | -- | The Haskell thread that runs the action, with the foreign calls that it makes.
    ThreadScope
  | -- | Its OS thread, plus the OS threads and processes that this starts meanwhile.
    ChildrenScope
  | -- | The whole process. This is the scope for work that is spread by @forkIO@ or @par@.
    ProcessScope
  | -- | Only the programs that are launched meanwhile.
    CommandScope
  deriving (Eq, Show, Enum, Bounded)

-- | The processor modes that are counted.
data Domain
  = -- | User mode, except where an event cannot keep to that; 'valueDomain' then says so. Any
    -- other domain is honoured or refused.
    DefaultDomain
  | UserDomain
  | KernelDomain
  | AllDomains
  deriving (Eq, Show, Enum, Bounded)

-- | Where a count came from.
data Source
  = -- | Nothing counted it.
    NoSource
  | PapiSource
  | PerfSource
  | RusageSource
  | ValgrindSource
  | -- | A sum over threads whose sources differed.
    MixedSource
  | -- | An allocator's own totals.
    RuntimeSource
  deriving (Eq, Show, Enum, Bounded)

-- | How far a count can be trusted.
data Quality
  = NotCounted
  | Exact
  | -- | Scaled up from part of the time, or inexact in another way: 'valueReason' says which.
    Estimated
  | -- | Counted by the simulator: see 'System.PAPI.simulate'.
    Simulated
  deriving (Eq, Show, Enum, Bounded)

-- | A way to write a result or a comparison.
data Format
  = TextFormat
  | -- | The one that 'System.PAPI.loadResult' reads.
    JsonFormat
  | -- | For results only.
    CsvFormat
  | -- | A whole page that needs no network.
    HtmlFormat
  | -- | A fragment of HTML, for results only.
    HtmlTableFormat
  | -- | For comparisons only.
    MarkdownFormat
  | -- | Lines of count, then name, for results only.
    TerseFormat
  deriving (Eq, Show, Enum, Bounded)

-- | How to count. Update 'defaultOptions':
--
-- > defaultOptions {optScope = ProcessScope, optSkipUnavailable = True}
data Options = Options
  { -- | Whose work is counted.
    optScope :: Scope,
    -- | The processor modes that are counted.
    optDomain :: Domain,
    -- | Count this process (with 'ThreadScope' or 'ChildrenScope', this OS thread) instead.
    optPid :: Maybe Int,
    -- | Let more events than there are counters take turns, and estimate their counts.
    optMultiplex :: Bool,
    -- | Make an event that cannot count 'NotCounted' rather than an error.
    optSkipUnavailable :: Bool,
    -- | Keep the garbage collector's share of each count, in 'valueGC'. This needs a statically
    -- linked runtime, which is GHC's default. In GHCi and under @-dynamic@ it gives
    -- 'System.PAPI.ENOSUPP'. With @-threaded@ it needs 'ThreadScope'. Regions do not take it.
    optSplitGC :: Bool,
    -- | With 'ProcessScope', also count the child processes that already exist, and theirs.
    optDescendants :: Bool
  }
  deriving (Eq, Show)

-- | Exact counts of the calling Haskell thread in user mode.
defaultOptions :: Options
defaultOptions = Options DefaultScope DefaultDomain Nothing False False False False

-- | How to repeat an action. Update 'defaultSampling'. Sampling ends at 'samplingRuns' or at
-- 'samplingBudgetNs', whichever comes first; with neither, after a second or 1,000 runs.
data Sampling = Sampling
  { -- | From 1 to 1,000,000.
    samplingRuns :: Maybe Int,
    -- | Wall time, in nanoseconds. There is always one run.
    samplingBudgetNs :: Maybe Int64,
    -- | Calls that are made first and not recorded.
    samplingWarmup :: Int,
    -- | Make a major collection before each call, outside its counts.
    samplingCollectFirst :: Bool,
    -- | Go on warming up until the counts stop falling, for up to 30 more calls.
    samplingSettle :: Bool
  }
  deriving (Eq, Show)

-- | No limits of its own, no warm-up and no collection.
defaultSampling :: Sampling
defaultSampling = Sampling Nothing Nothing 0 False False

-- | One event's count, and where it came from.
data Value = Value
  { -- | What was counted.
    valueEvent :: Event,
    -- | For a sample, the median; for a region, with its inner regions.
    valueCount :: Maybe Int64,
    -- | A region's count without its inner regions.
    valueSelf :: Maybe Int64,
    -- | The garbage collector's part of the count, given 'optSplitGC'.
    valueGC :: Maybe Int64,
    -- | What 'System.PAPI.profile' or 'System.PAPI.sample' subtracted from each run.
    valueOverhead :: Maybe Int64,
    -- | What counted it.
    valueSource :: Source,
    -- | The modes that were really counted.
    valueDomain :: Domain,
    -- | How far it can be trusted.
    valueQuality :: Quality,
    -- | The share of the time that an estimate was counted, from 0 to 1.
    valueShare :: Maybe Double,
    -- | Why the count is missing or inexact.
    valueReason :: Maybe String
  }
  deriving (Eq, Show)

-- | An event's counts over the runs of a sample. A count that was not sampled is one run.
data Statistics = Statistics
  { -- | Each run's count, in order.
    statisticsRuns :: [Int64],
    -- | The least.
    statisticsMin :: Int64,
    -- | The greatest.
    statisticsMax :: Int64,
    -- | The median.
    statisticsMedian :: Double,
    -- | The mean.
    statisticsMean :: Double,
    -- | The sample standard deviation, given two runs or more.
    statisticsStdDev :: Maybe Double
  }
  deriving (Eq, Show)

-- | A figure that is derived from the counts.
data Metric = Metric
  { -- | Unique in its result, such as @ipc@ or @PAGE_FAULTS_per_second@.
    metricName :: String,
    -- | The figure.
    metricValue :: Double,
    -- | Such as @insn per cycle@.
    metricUnit :: String,
    -- | The count that it is printed beside.
    metricEvent :: Event
  }
  deriving (Eq, Show)

-- | The samples that fell in one function.
data Hotspot = Hotspot
  { -- | Its symbol, or @?@ where none covers the address.
    hotspotFunction :: String,
    -- | The executable or library that holds it.
    hotspotModule :: FilePath,
    -- | How many samples fell in it.
    hotspotSamples :: Int64,
    -- | Its share of the recorded samples, from 0 to 1.
    hotspotShare :: Double
  }
  deriving (Eq, Show)

-- | What a function counted itself at one line of its source.
data Line = Line
  { -- | The source file.
    lineFile :: FilePath,
    -- | 0 for code that the compiler gave no line.
    lineNumber :: Int,
    -- | The innermost function, where they are inlined.
    lineFunction :: String,
    -- | What the count is of.
    lineEvent :: Event,
    -- | Without the function's callees.
    lineCount :: Int64
  }
  deriving (Eq, Show)

-- | A function of a profile, whether that was sampled, simulated or traced.
data Function = Function
  { -- | Its name, or @?@ where no symbol covers the code.
    functionName :: String,
    -- | The executable or library that holds it.
    functionModule :: FilePath,
    -- | Its source, if that is known.
    functionFile :: Maybe FilePath,
    -- | The line on which it is defined.
    functionLine :: Maybe Int,
    -- | Known only where calls are traced.
    functionCalls :: Maybe Int64,
    -- | Its count without its callees.
    functionSelfCount :: Int64,
    -- | Its count with its callees, counting recursion once.
    functionCount :: Int64,
    -- | What the counts are of.
    functionEvent :: Event,
    -- | The quality of 'functionSelfCount'.
    functionQuality :: Quality
  }
  deriving (Eq, Show)

-- | Something that should have been counted, and was not. Later releases may add words for
-- 'gapWhat' and 'gapWhere'.
data Gap = Gap
  { -- | @process@, @rank@, @call@ or @ending@.
    gapWhat :: String,
    -- | What it touches: @totals@, @regions@, @everything@ or @nothing@.
    gapWhere :: String,
    -- | The region's path, if it touches only one.
    gapRegion :: Maybe String,
    -- | How many are missing.
    gapCount :: Int,
    -- | Why they are.
    gapReason :: String
  }
  deriving (Eq, Show)

-- | A note as programs read it.
data TypedNote = TypedNote
  { -- | Such as @other-threads@.
    noteKind :: String,
    -- | The sentence for people, which may change in any release.
    noteText :: String,
    -- | By name, such as @cpu_ns@.
    noteFigures :: [(String, Int64)]
  }
  deriving (Eq, Show)

-- | A line of the CSV table: one event of the totals, a region, a rank or a thread.
data ResultRow = ResultRow
  { -- | The MPI rank.
    rowRank :: Maybe Int,
    -- | The process id of a rank or a thread.
    rowPid :: Maybe Int,
    -- | A thread's id in the kernel.
    rowTid :: Maybe Int,
    -- | A thread's name.
    rowThread :: Maybe String,
    -- | The region's path, as @solve\/sweep@, or 'Nothing' for the totals.
    rowRegion :: Maybe String,
    -- | How many calls of a region were counted.
    rowCalls :: Maybe Int,
    -- | Wall time, in nanoseconds.
    rowElapsedNs :: Maybe Int64,
    -- | What was counted.
    rowEvent :: Event,
    -- | As 'valueCount'.
    rowCount :: Maybe Int64,
    -- | As 'valueSelf'.
    rowSelf :: Maybe Int64,
    -- | As 'valueGC'.
    rowGC :: Maybe Int64,
    -- | As 'valueOverhead'.
    rowOverhead :: Maybe Int64,
    -- | What counted it.
    rowSource :: Source,
    -- | The modes that were really counted.
    rowDomain :: Domain,
    -- | How far it can be trusted.
    rowQuality :: Quality
  }
  deriving (Eq, Show)

-- | How several results belong together.
data MergeAs
  = -- | Parts of one run, whose counts add up.
    MergeSum
  | -- | The ranks of an MPI job: a sum that also records missing ranks and imbalance.
    MergeRanks
  | -- | Repeats of one measurement, whose counts become samples.
    MergeRuns
  deriving (Eq, Show, Enum, Bounded)

-- | How to compare two results. Update 'defaultCompareOptions'.
data CompareOptions = CompareOptions
  { -- | Of the intervals, between 0 and 1.
    compareConfidence :: Double,
    -- | The growth, in percent, past which an event fails.
    compareFailOver :: [(Event, Double)],
    -- | Compare and limit each count less the garbage collector's share, which grows with all of
    -- the program's live data. Measure both results with 'optSplitGC'.
    compareWithoutGC :: Bool
  }
  deriving (Eq, Show)

-- | Intervals of 95%, and no limits.
defaultCompareOptions :: CompareOptions
defaultCompareOptions = CompareOptions 0.95 [] False

-- | How one event changed between two results.
data Change = Change
  { -- | The region's path, as @solve\/sweep@, or 'Nothing' for the totals.
    changeRegion :: Maybe String,
    -- | What was counted.
    changeEvent :: Event,
    -- | The old count, or the mean of its samples.
    changeBefore :: Maybe Double,
    -- | The new one.
    changeAfter :: Maybe Double,
    -- | The growth. There is none from a baseline of zero.
    changePercent :: Maybe Double,
    -- | Welch's interval on the growth, where both sides have samples.
    changeInterval :: Maybe (Double, Double),
    -- | The event's limit in 'compareFailOver'.
    changeLimit :: Maybe Double,
    -- | Whether it is past its limit and, given samples, more than noise.
    changeFailed :: Bool,
    -- | What can be said, in plain words.
    changeStatement :: String
  }
  deriving (Eq, Show)

-- | A change, and the evidence for it.
data Detail = Detail
  { -- | The change.
    detailChange :: Change,
    -- | Whether it is past its limit, but within noise.
    detailInconclusive :: Bool,
    -- | How many runs on each side would settle an inconclusive change.
    detailRunsNeeded :: Maybe Int,
    -- | The typical run's change in percent (Hodges-Lehmann), given samples.
    detailShift :: Maybe Double,
    -- | Of the Mann-Whitney test, two-sided, given samples.
    detailPValue :: Maybe Double,
    -- | The collector's share that 'compareWithoutGC' took off the old count.
    detailGCBefore :: Maybe Double,
    -- | The share that it took off the new one.
    detailGCAfter :: Maybe Double
  }
  deriving (Eq, Show)

-- | What an event is, and whether it counts here.
data EventInfo = EventInfo
  { -- | The event.
    infoEvent :: Event,
    -- | What it counts.
    infoDescription :: String,
    -- | 'System.PAPI.OK' if it counts here; else what using it would give.
    infoStatus :: Status,
    -- | What would count it.
    infoSource :: Source,
    -- | The modes that would be counted.
    infoDomain :: Domain,
    -- | How far its counts could be trusted.
    infoQuality :: Quality,
    -- | Why it does not count, and the least change that helps.
    infoReason :: Maybe String
  }
  deriving (Eq, Show)

-- | One of libpapi's components.
data Component = Component
  { -- | Such as @perf_event@.
    componentName :: String,
    -- | What it counts.
    componentDescription :: String,
    -- | How many counters it has.
    componentCounters :: Int,
    -- | Why it is disabled, if it is.
    componentDisabled :: Maybe String
  }
  deriving (Eq, Show)

-- | The machine that the program runs on.
data Machine = Machine
  { -- | The processor's maker.
    machineVendor :: String,
    -- | The processor's name.
    machineModel :: String,
    -- | How many hardware events fit at once; 0 if none count.
    machineHardwareCounters :: Int,
    -- | Logical processors.
    machineCpus :: Int,
    -- | Sockets.
    machineSockets :: Int,
    -- | Cores in each socket.
    machineCoresPerSocket :: Int,
    -- | Hardware threads in each core.
    machineThreadsPerCore :: Int,
    -- | The highest clock rate.
    machineMaxMHz :: Int,
    -- | Whether it is a virtual machine.
    machineVirtualized :: Bool,
    -- | @kernel.perf_event_paranoid@, if it can be read.
    machineParanoid :: Maybe Int,
    -- | The release of libpapi in use.
    machineLibpapiVersion :: String
  }
  deriving (Eq, Show)
