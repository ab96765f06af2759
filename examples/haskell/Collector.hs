import Control.Monad (forM_)
import qualified Data.Map as Map
import System.PAPI

main :: IO ()
main = do
  let squares size = Map.fromList [(n, n * n) | n <- [1 .. size :: Int]]
  result <- measureNF defaultOptions {optSplitGC = True} [papi_task_clock] squares 200000
  forM_ (resultValues result) $ \value -> print (valueGC value, valueCount value)
