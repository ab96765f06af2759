module ThreadSpec (spec) where

import Control.Concurrent
import Control.Exception
import Control.Monad
import Data.IORef
import Data.List (isInfixOf)
import Expect
import Foreign.Ptr (FunPtr, freeHaskellFunPtr)
import System.Mem (performMajorGC)
import System.PAPI
import System.Timeout (timeout)
import Test.Hspec
import Work

foreign import ccall "wrapper" toC :: IO () -> IO (FunPtr (IO ()))

foreign import ccall "dynamic" callC :: FunPtr (IO ()) -> IO ()

-- | Page faults in ten parts, with other threads running in between.
inTurns :: Int -> IO ()
inTurns pages = replicateM_ 10 (touch (fromIntegral pages `div` 10) >> yield >> threadDelay 100)

-- | Every way to count a block.
blocks :: [IO () -> IO ()]
blocks =
  [ void . faultsOf,
    void . profile defaultOptions defaultSampling [papi_page_faults],
    void . hotspots papi_task_clock Nothing,
    region "block",
    \action -> withEventSet defaultOptions [papi_page_faults] (`whileCounting` action)
  ]

spec :: Spec
spec = do
  let sizes = [500, 1000 .. 4000]

  it "gives each of several Haskell threads its own count" $ do
    counts <- inParallel (map (faultsOf . inTurns) sizes)
    zipWithM_ shouldBeAbout counts (map fromIntegral sizes)

  it "gives each its own profile" $ do
    let profiled = profile defaultOptions defaultSampling [papi_page_faults]
    results <- inParallel (map (profiled . inTurns) sizes)
    zipWithM_ shouldCount (map Just results) (map fromIntegral sizes)

  it "labels a clock that many switches have added to, and no other count" $ do
    let events = [papi_task_clock, papi_page_faults]
        qualities = map valueQuality . resultValues
        expected = [if rtsSupportsBoundThreads then Exact else Estimated, Exact]
    [ping, pong] <- replicateM 2 newEmptyMVar
    partner <- forkIO (forever (takeMVar ping >>= putMVar pong))
    let rally strokes = replicateM_ strokes (putMVar ping () >> takeMVar pong)
    configureRegions defaultOptions events
    (_, measured) <- measure defaultOptions events (rally 500)
    profiled <- profile defaultOptions defaultSampling events (rally 500)
    Just summed <- region "rally" (rally 500) >> lookupRegion ["rally"] <$> takeRegions
    (_, calm) <- threadDelay 100 >> measure defaultOptions events (rally 2)
    killThread partner
    map qualities [measured, profiled, summed] `shouldBe` replicate 3 expected
    qualities calm `shouldBe` [Exact, Exact]

  it "leaves out a thread that the block forks, unless the scope is the process" $ do
    let forked = inParallel [touch 1000]
    faultsOf forked >>= (`shouldBeAbout` 0)
    (_, result) <- measure defaultOptions {optScope = ProcessScope} [papi_page_faults] forked
    lookupCount papi_page_faults result `shouldSatisfy` maybe False (\n -> n >= 1000 && n < 1200)

  it "counts Haskell that the block calls through C" $
    bracket (toC (touch 1000)) freeHaskellFunPtr $ \callback ->
      faultsOf (callC callback >> touch 500) >>= (`shouldBeAbout` 1500)

  it "gives each thread the message of its own failure" $ do
    let failing name = replicateM_ 50 $ do
          Left failure <- try (describeEvent defaultOptions (namedEvent name))
          yield
          errorMessage failure `shouldSatisfy` isInfixOf name
    void (inParallel (map failing ["WRONG_ONE", "WRONG_TWO", "WRONG_THREE"]))

  it "is ended by timeout, and counts right afterwards" $ do
    forM_ blocks $ \block ->
      timeout 5000 (block (forever (threadDelay 1000))) `shouldReturn` Nothing
    faultsOf (touch 1000) >>= (`shouldBeAbout` 1000)

  it "has run the block's handlers when a killed thread ends" $
    forM_ blocks $ \block -> do
      [entered, cleaned] <- replicateM 2 newEmptyMVar
      ended <- newEmptyMVar
      let action = (putMVar entered () >> threadDelay maxBound) `finally` putMVar cleaned ()
      thread <- forkFinally (block action) (putMVar ended)
      takeMVar entered >> killThread thread
      either fromException (const Nothing) <$> takeMVar ended `shouldReturn` Just ThreadKilled
      tryTakeMVar cleaned `shouldReturn` Just ()

  it "lets the block catch what is thrown to its caller, and count on" $ do
    caller <- myThreadId
    let interrupted = forkIO (throwTo caller Overflow) >> threadDelay maxBound
    faults <- faultsOf (touch 500 >> interrupted `catch` \e -> when (e == Overflow) (touch 500))
    faults `shouldBeAbout` 1000

  it "keeps the caller's masking state" $
    forM_ blocks $ \block -> do
      block (getMaskingState `shouldReturn` Unmasked)
      mask_ (block (getMaskingState `shouldReturn` MaskedInterruptible))
      uninterruptibleMask_ (block (getMaskingState `shouldReturn` MaskedUninterruptible))

  it "loses neither a masked block's value nor an exception that waits for it" $ do
    caller <- myThreadId
    kept <- newIORef Nothing
    let action = forkIO (throwTo caller Overflow) >> 'x' <$ uninterruptibleMask_ (threadDelay 20000)
        masked = mask_ (onBoundThread action >>= writeIORef kept . Just)
    (masked >> threadDelay 10000000) `shouldThrow` (== Overflow)
    readIORef kept `shouldReturn` Just 'x'

  it "still finds a deadlock in the block" $ do
    ended <- newEmptyMVar
    _ <- forkFinally (newEmptyMVar >>= faultsOf . takeMVar) (putMVar ended)
    let collectUntilEnded = do
          performMajorGC >> threadDelay 1000
          tryTakeMVar ended >>= maybe collectUntilEnded pure
    Just (Left failure) <- timeout 10000000 collectUntilEnded
    show failure `shouldBe` show BlockedIndefinitelyOnMVar

  it "leaves no counter running, whenever a timeout strikes" $ do
    forM_ [1 .. 300] $ \delay -> timeout delay (forever (faultsOf (region "struck" yield)))
    -- This is refused while any region is open.
    configureRegions defaultOptions [papi_page_faults]
    faultsOf (touch 1000) >>= (`shouldBeAbout` 1000)
