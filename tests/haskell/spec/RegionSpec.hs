module RegionSpec (spec) where

import Control.Concurrent
import Control.Exception
import Control.Monad
import Data.List (isInfixOf)
import Expect
import System.PAPI
import Test.Hspec
import Work

-- | Counted and discarded calls.
callsOf :: [String] -> Result -> Maybe (Int, Int)
callsOf path result = do
  found <- lookupRegion path result
  (,) <$> resultCalls found <*> resultDiscardedCalls found

spec :: Spec
spec = before_ (configureRegions defaultOptions [papi_page_faults]) $ do
  it "counts a call that ends in an exception" $ do
    region "failing" (touch 1000 >> throwIO Overflow) `shouldThrow` (== Overflow)
    result <- regions
    lookupRegion ["failing"] result `shouldCount` 1000
    callsOf ["failing"] result `shouldBe` Just (1, 0)

  it "keeps apart the regions of Haskell threads that take turns" $ do
    let names = map show [1 .. 6 :: Int]
        turns name = region name . replicateM_ 5 $ do
          touch 100
          region "inner" (yield >> touch 200 >> threadDelay 100)
    _ <- inParallel (map turns names)
    result <- regions
    map resultName (resultRegions result) `shouldMatchList` map Just names
    resultNotes result `shouldBe` []
    forM_ names $ \name -> do
      lookupRegion [name] result `shouldCount` 1500
      lookupRegion [name, "inner"] result `shouldCount` 1000
      map (`callsOf` result) [[name], [name, "inner"]] `shouldBe` [Just (1, 0), Just (5, 0)]

  it "counts a bare region on a thread that stays put, and else says why not" $ do
    _ <- inParallel [beginRegion "bare" >> touch 1000 >> yield >> endRegion "bare"]
    result <- regions
    if rtsSupportsBoundThreads
      then do
        callsOf ["bare"] result `shouldBe` Just (0, 1)
        resultNotes result `shouldSatisfy` any ("onBoundThread" `isInfixOf`)
      else lookupRegion ["bare"] result `shouldCount` 1000

  it "discards a region that its thread left open" $ do
    _ <- inParallel [onBoundThread (beginRegion "forgotten")]
    threadDelay 1000
    region "next" (touch 1000)
    result <- regions
    callsOf ["forgotten"] result `shouldBe` Just (0, 1)
    resultNotes result `shouldSatisfy` any ("ended first" `isInfixOf`)
    lookupRegion ["next"] result `shouldCount` 1000

  it "survives switches of thread past the limits on depth and on names" $ do
    let switching = replicateM_ 3 (yield >> touch 100)
    _ <-
      inParallel
        [ region "deep" (iterate (region "deeper") switching !! 140),
          region "long" (region (replicate 2000 'x') switching)
        ]
    result <- regions
    map (`callsOf` result) [["deep"], ["long"]] `shouldBe` replicate 2 (Just (1, 0))
    lookupRegion ["long"] result `shouldCount` 300

  it "is cleared by takeRegions" $ do
    region "once" (touch 1000)
    takeRegions >>= (`shouldCount` 1000) . lookupRegion ["once"]
    (map resultName . resultRegions <$> regions) `shouldReturn` []

  it "keeps a name as text, and refuses one with a NUL" $ do
    let name = "=größe, \"速度\" \x1F680\n"
    region name (pure ())
    (callsOf [name] <$> regions) `shouldReturn` Just (1, 0)
    region "cut\0short" (pure ()) `shouldFailWith` EINVAL
