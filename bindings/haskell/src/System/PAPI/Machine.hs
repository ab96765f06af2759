-- | What this machine and this library can count.
module System.PAPI.Machine
  ( simulate,
    describeEvent,
    availableEvents,
    components,
    nativeEvents,
    describeMachine,
    doctor,
    papikitVersion,
    releaseCounters,
    sourceName,
    domainName,
    qualityName,
    scopeName,
    realTimeNs,
    threadCpuTimeNs,
    processCpuTimeNs,
  )
where

import Control.Monad (filterM, forM)
import Data.Int (Int64)
import Data.List (elemIndex)
import Foreign.Ptr (nullPtr)
import System.Environment (getProgName)
import System.PAPI.Error
import System.PAPI.Event
import qualified System.PAPI.Foreign.Calls as C
import System.PAPI.Foreign.Convert
import qualified System.PAPI.Foreign.Structs as C
import System.PAPI.Foreign.Text
import System.PAPI.Runtime
import System.PAPI.Status
import System.PAPI.Types

-- | Starts the program again under the simulator, unless instructions and cycles count here. Call
-- it first, since whatever comes before it runs twice. It needs the command @papikit@ on @PATH@. In
-- GHCi it throws a t'PapiError' that says what to run.
simulate :: IO ()
simulate = do
  name <- getProgName
  check (if name == "<interactive>" then C.simulateSession nullPtr else C.simulate)

-- | Tries an event. One that exists is described even if it cannot count here; a wrong name throws
-- 'ENOEVNT'.
describeEvent :: Options -> Event -> IO EventInfo
describeEvent options event = withSupportedOptions options $ \how ->
  withEvents [event] $ \name ->
    toEventInfo <$> C.receiveEventInfo (check . C.eventDescribe name how)

-- | Those of 'allEvents' that count here.
availableEvents :: IO [Event]
availableEvents = filterM (fmap ((== OK) . infoStatus) . describeEvent defaultOptions) allEvents

-- | libpapi's components, enabled or not.
components :: IO [Component]
components = do
  size <- C.machineInfoComponents <$> C.receiveMachineInfo (check . C.machineDescribe)
  forM (take (fromIntegral size) [0 ..]) $ \index ->
    toComponent <$> C.receiveComponentInfo (check . C.componentDescribe index)

-- | A component's own events.
nativeEvents :: Component -> IO [Event]
nativeEvents component = do
  names <- map componentName <$> components
  case elemIndex (componentName component) names of
    Nothing -> failWith ENOCMP ("libpapi has no component called " ++ componentName component)
    Just index ->
      map namedEvent . lines . decode <$> receiveText (C.componentEvents (fromIntegral index))

-- | The processor and its counters.
describeMachine :: IO Machine
describeMachine = toMachine <$> C.receiveMachineInfo (check . C.machineDescribe)

-- | What this machine can count, why, and the least change that gives more, as 'TextFormat' or
-- 'JsonFormat'.
doctor :: Format -> IO String
doctor = fmap decode . receiveText . C.doctor . enumCode

-- | This library's release.
papikitVersion :: String
papikitVersion = constantText C.version

-- | Closes the counters that the calling OS thread keeps open to make its next measurement cheap.
releaseCounters :: IO ()
releaseCounters = C.release

-- | The word in saved results, such as @perf@.
sourceName :: Source -> String
sourceName = constantText . C.sourceName . enumCode

-- | The word in saved results, such as @user@.
domainName :: Domain -> String
domainName = constantText . C.domainName . enumCode

-- | The word in saved results, such as @not-counted@.
qualityName :: Quality -> String
qualityName = constantText . C.qualityName . enumCode

-- | The word in saved results, such as @thread@.
scopeName :: Scope -> String
scopeName = constantText . C.scopeName . enumCode

-- | Monotonic wall time from an arbitrary origin.
realTimeNs :: IO Int64
realTimeNs = C.realNs

-- | The processor time of the calling OS thread, so compare readings within one 'onBoundThread'.
-- For a Haskell thread's own time, count 'System.PAPI.papi_task_clock'.
threadCpuTimeNs :: IO Int64
threadCpuTimeNs = C.threadCpuNs

-- | The processor time of the whole process.
processCpuTimeNs :: IO Int64
processCpuTimeNs = C.processCpuNs
