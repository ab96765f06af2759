module ResultSpec (spec) where

import Control.Exception
import Control.Monad
import Data.Int (Int64)
import Data.List (isInfixOf)
import Data.Version (showVersion)
import Expect
import System.Directory (getTemporaryDirectory, removeDirectoryRecursive)
import System.Environment (getEnv)
import System.IO
import System.Info (fullCompilerVersion)
import System.Mem (performMajorGC)
import System.PAPI
import System.PAPI.Extra
import System.Posix.Temp (mkdtemp)
import Test.Hspec
import Work

inFolder :: (FilePath -> IO a) -> IO a
inFolder = bracket (getTemporaryDirectory >>= mkdtemp . (++ "/papikit")) removeDirectoryRecursive

touching :: Int64 -> IO Result
touching = fmap snd . measure defaultOptions [papi_page_faults, papi_task_clock] . touch

-- | A result with exactly this many instructions.
instructions :: Integer -> IO Result
instructions count = saved "" ("'value': " ++ show count)

-- | A result of instructions, given other keys and its value's fields, in JSON with single quotes.
saved :: String -> String -> IO Result
saved others fields =
  either throwIO pure . parseResult . concatMap (map requote) $
    [ "{'format': 'papikit', 'version': 1, 'scope': 'thread', " ++ others,
      "'totals': {'TOT_INS': {" ++ fields,
      ", 'source': 'papi', 'domain': 'user', 'quality': 'exact'}}}"
    ]
  where
    requote c = if c == '\'' then '"' else c

limited :: CompareOptions
limited = defaultCompareOptions {compareFailOver = [(papi_tot_ins, 2)]}

spec :: Spec
spec = do
  it "keeps an amount's fraction and unit" $ do
    result <- saved "" "'value': 2.25, 'unit': 'Joules'"
    lookupAmount papi_tot_ins result `shouldBe` Just (2.25, "Joules")
    lookupCount papi_tot_ins result `shouldBe` Just 2

  it "has nothing for an event that it lacks" $ do
    result <- touching 10
    lookupValue papi_tot_ins result `shouldBe` Nothing
    lookupStatistics papi_tot_ins result `shouldBe` Nothing

  it "keeps all 64 bits" $
    (lookupCount papi_tot_ins <$> instructions (2 ^ (63 :: Int) - 1)) `shouldReturn` Just maxBound

  it "keeps a region alive after the result that held it" $ do
    configureRegions defaultOptions [papi_page_faults]
    region "part" (touch 1000)
    Just part <- lookupRegion ["part"] <$> takeRegions
    replicateM_ 3 (performMajorGC >> touching 1)
    Just part `shouldCount` 1000

  it "renders text that is longer than its first buffer" $ do
    configureRegions defaultOptions [papi_page_faults]
    forM_ [1 .. 500 :: Int] $ \n -> region (show n) (pure ())
    json <- renderResult JsonFormat <$> takeRegions
    length json `shouldSatisfy` (> 16384)
    length . resultRegions <$> parseResult json `shouldBe` Right 500

  it "prints what show gives, in UTF-8 whatever the handle's encoding" . inFolder $ \folder -> do
    configureRegions defaultOptions [papi_page_faults]
    result <- region "速度" (pure ()) >> takeRegions
    let path = folder ++ "/out"
    withFile path WriteMode $ \file -> hSetEncoding file latin1 >> hPrintResult file result
    printed <- withFile path ReadMode $ \file -> hSetEncoding file utf8 >> hGetContents' file
    printed `shouldBe` show result ++ "\n"
    printed `shouldContain` "速度"

  it "names a file that it cannot load, and does not cut a path at a NUL" . inFolder $ \folder -> do
    loadResult (folder ++ "/absent") `shouldThrow` \e ->
      errorStatus e == EIO && folder `isInfixOf` show e
    (touching 1 >>= saveResult JsonFormat (folder ++ "/cut\0short")) `shouldFailWith` EINVAL
    either errorStatus (const OK) (parseResult "{") `shouldBe` EFORMAT

  it "compares, with limits that are fractions" . inFolder $ \folder -> do
    [old, new] <- mapM instructions [100000, 100060]
    let limit percent = defaultCompareOptions {compareFailOver = [(papi_tot_ins, percent)]}
        within percent = compareResults (limit percent) old new
    comparisonFailures <$> within 0.07 `shouldBe` Right []
    Right comparison <- pure (within 0.05)
    [change] <- pure (comparisonFailures comparison)
    map ($ change) [changeBefore, changeAfter, changeLimit] `shouldBe` map Just [1e5, 100060, 0.05]
    (changeRegion change, changeInterval change) `shouldBe` (Nothing, Nothing)
    saveComparison MarkdownFormat (folder ++ "/out") comparison
    readFile' (folder ++ "/out") `shouldReturn` renderComparison MarkdownFormat comparison

  it "refuses to compare results of different events" $ do
    outcome <- compareResults defaultCompareOptions <$> instructions 1 <*> touching 1
    either errorStatus (const OK) outcome `shouldBe` EMISMATCH

  it "says what it lacks, and is then refused by a gate" $ do
    whole <- instructions 5
    lacking <-
      saved
        "'gaps': [{'what':'call', 'where':'regions', 'region':'a/b', 'count':3, 'reason':'x'}],"
        "'value': 5"
    map resultComplete [whole, lacking] `shouldBe` [True, False]
    [(gapWhat g, gapWhere g, gapRegion g, gapCount g, gapReason g) | g <- resultGaps lacking]
      `shouldBe` [("call", "regions", Just "a/b", 3, "x")]
    either errorStatus (const OK) (compareResults limited whole lacking) `shouldBe` EMISMATCH

  it "records the runtime" $
    (lookup "runtime" . resultEnvironment <$> touching 1)
      `shouldReturn` Just ("GHC " ++ showVersion fullCompilerVersion)

  it "gives the evidence for a change that the samples cannot settle" $ do
    old <-
      saved
        "'runs': 3, 'environment': {'libc': 'old libc'},"
        "'value': 110, 'samples': [110, 140, 80], 'gc': 10, 'gc_samples': [10, 10, 10]"
    new <-
      saved
        "'runs': 3, 'environment': {'libc': 'new libc'},"
        "'value': 130, 'samples': [130, 160, 100], 'gc': 20, 'gc_samples': [20, 20, 20]"
    Right comparison <- pure (compareResults limited {compareWithoutGC = True} old new)
    comparisonFailures comparison `shouldBe` []
    [detail] <- pure (comparisonInconclusive comparison)
    map ($ detailChange detail) [changeBefore, changeAfter] `shouldBe` [Just 100, Just 110]
    map ($ detail) [detailGCBefore, detailGCAfter] `shouldBe` [Just 10, Just 20]
    detailRunsNeeded detail `shouldSatisfy` (> Just 3)
    detailShift detail `shouldSatisfy` any (\shift -> shift > 9 && shift < 12)
    detailPValue detail `shouldSatisfy` any (\p -> p > 0.05 && p <= 1)
    unlines (comparisonNotes comparison) `shouldContain` "new libc"
    Right plain <- pure (compareResults defaultCompareOptions old new)
    comparisonInconclusive plain `shouldBe` []
    map detailGCAfter (comparisonDetails plain) `shouldBe` [Nothing]

  it "has its enumerations in the core's order" $ do
    map scopeName [ThreadScope ..] `shouldBe` ["thread", "children", "process", "command"]
    map domainName [UserDomain ..] `shouldBe` ["user", "kernel", "all"]
    map sourceName [PapiSource ..] `shouldBe` ["papi", "perf", "rusage", "valgrind", "mixed", "runtime"]
    map qualityName [NotCounted ..] `shouldBe` ["not-counted", "exact", "estimated", "simulated"]
    result <- instructions 1234
    renderResult HtmlFormat result `shouldContain` "<html"
    renderResult HtmlTableFormat result `shouldNotContain` "<html"
    renderResult HtmlTableFormat result `shouldContain` "<table"
    words (renderResult TerseFormat result) `shouldBe` ["1234", "TOT_INS"]

  it "describes the machine" $ do
    found <- components
    [cpu] <- pure (filter ((== "perf_event") . componentName) found)
    obstacle <- getEnv "LIBPAPI_OBSTACLE"
    when (null obstacle) $ do
      componentDisabled cpu `shouldBe` Nothing
      nativeEvents cpu >>= (`shouldContain` [papi_page_faults])
    nativeEvents cpu {componentName = "absent"} `shouldFailWith` ENOCMP
    machine <- describeMachine
    level <- read <$> readFile' "/proc/sys/kernel/perf_event_paranoid"
    machineParanoid machine `shouldBe` Just level
    doctor TextFormat >>= (`shouldContain` machineLibpapiVersion machine)
