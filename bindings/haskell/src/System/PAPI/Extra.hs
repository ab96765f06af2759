-- | Baselines for tests, further options, what a result lacks, where it was measured, and the
-- evidence behind a comparison.
module System.PAPI.Extra
  ( -- * Baselines
    checkBaseline,
    BaselineOptions
      ( baselineEvents,
        baselineFailOver,
        baselineFolder,
        baselineAccept,
        baselineWithGC,
        baselineCounting
      ),
    defaultBaselineOptions,
    BaselineFailure (baselineMessage),

    -- * Options
    optDescendants,

    -- * Profiling
    hotspotsIn,

    -- * Results
    lookupAmount,
    resultComplete,
    resultGaps,
    Gap (gapWhat, gapWhere, gapRegion, gapCount, gapReason),
    resultEnvironment,
    resultIntervals,
    resultFunctions,
    Function
      ( functionName,
        functionModule,
        functionFile,
        functionLine,
        functionCalls,
        functionSelfCount,
        functionCount,
        functionEvent,
        functionQuality
      ),
    resultLines,
    Line (lineFile, lineNumber, lineFunction, lineEvent, lineCount),

    -- * Comparing
    compareWithoutGC,
    comparisonInconclusive,
    comparisonNotes,
    comparisonDetails,
    Detail
      ( detailChange,
        detailInconclusive,
        detailRunsNeeded,
        detailShift,
        detailPValue,
        detailGCBefore,
        detailGCAfter
      ),
  )
where

import System.PAPI.Baseline
import System.PAPI.Compare
import System.PAPI.Measure
import System.PAPI.Result
import System.PAPI.Types
