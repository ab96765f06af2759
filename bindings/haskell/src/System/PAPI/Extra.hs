-- | Further options, what a result lacks, where it was measured, and the evidence behind a comparison.
--
-- "System.PAPI" gains no names, since they could clash with a program's own. This module does, so
-- import it qualified or with a list.
module System.PAPI.Extra
  ( -- * Options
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

import System.PAPI.Compare
import System.PAPI.Measure
import System.PAPI.Result
import System.PAPI.Types
