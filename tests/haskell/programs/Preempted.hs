-- | The most ALLOC_BYTES that each way of measuring gives for an empty block. Under @+RTS -C0@ the
-- threads switch after every 4 KB, so over many tries they do at each point of a measurement.
module Preempted (printWorstCounts) where

import Control.Concurrent (forkIO, yield)
import Control.Monad (forM, forever, replicateM_, (>=>))
import Data.IORef (newIORef)
import Data.Int (Int64)
import System.PAPI

allocate :: Int -> IO ()
allocate = applyNF (\size -> reverse [1 .. size])

worst :: IO (Maybe Int64) -> IO Int64
worst try = fmap maximum . forM [0 .. 2047] $ \turn -> do
  -- Steps of two sizes move the end of the heap's block by a few bytes at a time.
  allocate (turn `div` 16) >> replicateM_ (turn `mod` 16) (newIORef ())
  maybe maxBound abs <$> try

printWorstCounts :: IO ()
printWorstCounts = do
  let events = [papi_alloc_bytes]
      bytes = lookupCount papi_alloc_bytes
      nothing = pure ()
  _ <- forkIO (forever yield)
  -- Closing a running set ends its count outside the binding's own work.
  afterClosing <- worst $ do
    withEventSet defaultOptions events startEventSet
    Just . sum <$> withCounters events nothing
  _ <- forkIO . forever $ allocate 150 >> withCounters events (allocate 50)
  configureRegions defaultOptions events
  withEventSet defaultOptions events $ \set ->
    mapM
      worst
      [ Just . sum <$> withCounters events nothing,
        bytes . snd <$> measure defaultOptions events nothing,
        whileCounting set nothing >> head <$> readEventSet set,
        startEventSet set >> head <$> stopEventSet set,
        bytes <$> profile defaultOptions defaultSampling events nothing,
        region "empty" nothing >> (lookupRegion ["empty"] >=> bytes) <$> takeRegions
      ]
      >>= putStrLn . unwords . map show . (afterClosing :)
