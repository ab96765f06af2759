-- | Named stretches of a program, summed over their calls.
module System.PAPI.Region
  ( region,
    beginRegion,
    endRegion,
    configureRegions,
    regions,
    takeRegions,
  )
where

import Control.Exception (bracket_)
import Control.Monad (unless)
import Foreign.C.String (CString, withCAString)
import System.Environment (lookupEnv)
import System.IO.Unsafe (unsafePerformIO)
import System.PAPI.Allocation
import System.PAPI.Error
import System.PAPI.Event
import qualified System.PAPI.Foreign.Calls as C
import System.PAPI.Foreign.Text
import System.PAPI.Result
import System.PAPI.Runtime
import System.PAPI.Types

-- | Counts an action as one call of a region, however it ends. Regions nest, and are summed by
-- their path. A counter that fails is recorded in the 'resultNotes' of 'regions', and never thrown.
--
-- > region "solve" $ forM_ grids (region "sweep" . sweep)
region :: String -> IO a -> IO a
region name action
  | regionsAreOff = action
  | otherwise = onBoundThread . ownWork . withText name $ \text -> do
      shared <- whyThreadIsShared
      case shared of
        Nothing -> bracket_ (C.regionBegin text) (C.regionEnd text) (programWork action)
        Just reason -> skip text reason >> programWork action

-- | Opens a region, for code that 'region' cannot enclose. With @-threaded@ the calling thread must
-- be bound, as it is inside 'region' and 'onBoundThread'; else the call is recorded as discarded.
beginRegion :: String -> IO ()
beginRegion name = unless regionsAreOff . ownWork . withText name $ \text -> do
  mobile <- isMobile
  obstacle <- if mobile then pure (Just moves) else whyThreadIsShared
  maybe (C.regionBegin text) (skip text) obstacle
  where
    moves = "its Haskell thread moves between OS threads: use region, onBoundThread or forkOS"

-- | Closes the innermost open region, which should have this name. If it is open further out, it
-- and the regions inside it are closed, and recorded as discarded.
endRegion :: String -> IO ()
endRegion name = unless regionsAreOff . ownWork . withText name $ \text -> do
  mobile <- isMobile
  unless mobile (C.regionEnd text)

skip :: CString -> String -> IO ()
skip name reason = withCAString reason (C.skipRegion name)

-- The core would ignore the calls too, but only after they had been given a bound thread.
regionsAreOff :: Bool
regionsAreOff = unsafePerformIO ((== Just "off") <$> lookupEnv "PAPIKIT_REGIONS")
{-# NOINLINE regionsAreOff #-}

-- | Chooses what all regions count, and clears their counts. Call it while none is open. Without
-- it, or with no events, they count those of @PAPIKIT_EVENTS@ or else the default ones. The scope
-- is 'ThreadScope' or 'ProcessScope'.
configureRegions :: Options -> [Event] -> IO ()
configureRegions options events = withSupportedOptions options $ \how ->
  withEvents events $ \names -> check (C.regionsConfigure names how)

-- | The finished calls of all threads so far: see 'lookupRegion' and 'resultRegions'.
regions :: IO Result
regions = receiveResult (C.regionsResult 0)

-- | As 'regions', and clears them. Other threads may go on: their open calls go into the next one.
takeRegions :: IO Result
takeRegions = receiveResult (C.regionsResult 1)
