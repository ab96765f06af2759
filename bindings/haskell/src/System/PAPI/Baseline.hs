-- | Checking an action against its baseline. The rules are the core's.
module System.PAPI.Baseline
  ( BaselineOptions (..),
    defaultBaselineOptions,
    BaselineFailure (..),
    checkBaseline,
  )
where

import Control.Exception (Exception, bracket, bracketOnError, evaluate, throwIO)
import Control.Monad (unless, when)
import qualified Data.ByteString.Char8 as Char8
import Foreign.Ptr (Ptr, nullPtr)
import System.IO (stderr)
import System.PAPI.Error
import System.PAPI.Event
import qualified System.PAPI.Foreign.Calls as C
import System.PAPI.Foreign.Convert
import qualified System.PAPI.Foreign.Structs as C
import System.PAPI.Foreign.Text
import System.PAPI.Measure
import System.PAPI.Result
import System.PAPI.Runtime
import System.PAPI.Types

-- | How 'checkBaseline' measures and judges. Update 'defaultBaselineOptions'.
data BaselineOptions = BaselineOptions
  { -- | With none, those of @PAPIKIT_EVENTS@, or else @TOT_INS@.
    baselineEvents :: [Event],
    -- | Limits on growth, in percent. With none, it is 2 for each event. The names @collector@ and
    -- @waiting@ take limits too, and an infinite one is off.
    baselineFailOver :: [(Event, Double)],
    -- | By default @baselines@. @PAPIKIT_BASELINES@ overrides it.
    baselineFolder :: Maybe FilePath,
    -- | Save this measurement as the baseline, as @PAPIKIT_ACCEPT=1@ does.
    baselineAccept :: Bool,
    -- | Leave the collector's share in. GHCi and @-dynamic@ need this, since they hide that share.
    baselineWithGC :: Bool,
    -- | The scope, the domain and so on. Its 'optSplitGC' is not used.
    baselineCounting :: Options
  }
  deriving (Eq, Show)

-- | Instructions less the collector's share, with a limit of 2%.
defaultBaselineOptions :: BaselineOptions
defaultBaselineOptions = BaselineOptions [] [] Nothing False False defaultOptions

-- | What 'checkBaseline' throws.
newtype BaselineFailure = BaselineFailure
  { -- | The counts, the functions that changed most, and how to accept the change.
    baselineMessage :: String
  }
  deriving (Eq)

-- | The message as it is, since test frameworks print an exception with 'show'.
instance Show BaselineFailure where
  show = baselineMessage

instance Exception BaselineFailure

-- | Measures an action, and checks it against the baseline of that name, or saves it if there is
-- none yet. The action is run many times, and its value is evaluated to weak head normal form.
--
-- > checkBaseline defaultBaselineOptions "sort" (applyNF sort numbers)
--
-- It throws a t'BaselineFailure' if a count is past its limit or cannot be checked, if an earlier
-- check had that name, or if there is no baseline and the variable @CI@ is set. A baseline that was
-- saved, or a large improvement, is reported on standard error.
checkBaseline :: BaselineOptions -> String -> IO a -> IO ()
checkBaseline options name action = do
  -- A collection removes indirections, so the action's own count depends on when one falls.
  verdict <- takeSteps open True (action >>= evaluate) >>= judge options name
  let message = C.verdictInfoMessage verdict
  case C.verdictInfoOutcome verdict of
    C.OutcomeFailed -> throwIO (BaselineFailure (decode message))
    _ -> when (C.verdictInfoIsNews verdict /= 0) (Char8.hPut stderr (Char8.snoc message '\n'))
  where
    open = bracketOnError (openSampler options) C.samplerFree $ \sampler ->
      withText name $ \named -> withRules options $ \rules ->
        sampler <$ check (C.samplerExpect sampler named rules)

openSampler :: BaselineOptions -> IO (Ptr C.CSampler)
openSampler options = do
  let counting = (baselineCounting options) {optSplitGC = not (baselineWithGC options)}
  unless (baselineWithGC options) (requireCollectorHooks "checkBaseline without baselineWithGC")
  requireOwnThread counting
  withSupportedOptions counting $ \how -> withEvents (baselineEvents options) $ \names ->
    receive (C.samplerOpenForBaseline names how nullPtr nullPtr)

judge :: BaselineOptions -> String -> Result -> IO C.VerdictInfo
judge options name result =
  withText name $ \named -> withResult result $ \measured -> withRules options $ \rules ->
    bracket (receive (C.baselineCheck named measured nullPtr rules)) C.verdictFree $ \verdict ->
      C.receiveVerdictInfo (check . C.verdictDescribe verdict)

withRules :: BaselineOptions -> (Ptr C.BaselineOptions -> IO a) -> IO a
withRules options use =
  maybe ($ nullPtr) withPath (baselineFolder options) $ \folder ->
    withLimits (baselineFailOver options) $ \limits ->
      C.withBaselineOptions
        C.zeroBaselineOptions
          { C.baselineOptionsFlags =
              flagIf (baselineAccept options) C.BaselineFlagAccept
                + flagIf (baselineWithGC options) C.BaselineFlagWithGc,
            C.baselineOptionsFolder = folder,
            C.baselineOptionsFailOver = limits
          }
        use
