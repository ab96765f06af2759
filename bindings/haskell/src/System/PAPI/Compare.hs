-- | How two results differ.
module System.PAPI.Compare
  ( Comparison,
    compareResults,
    comparisonChanges,
    comparisonFailures,
    comparisonDetails,
    comparisonInconclusive,
    comparisonNotes,
    renderComparison,
    printComparison,
    hPrintComparison,
    saveComparison,
  )
where

import Control.Exception (mask_, try)
import Data.Word (Word32, Word64)
import Foreign.ForeignPtr (ForeignPtr, newForeignPtr, withForeignPtr)
import Foreign.Ptr (Ptr)
import System.IO (Handle, stdout)
import System.IO.Unsafe (unsafePerformIO)
import System.PAPI.Error
import qualified System.PAPI.Foreign.Calls as C
import System.PAPI.Foreign.Convert
import qualified System.PAPI.Foreign.Structs as C
import System.PAPI.Foreign.Text
import System.PAPI.Result
import System.PAPI.Types

-- | Each event's change, in the totals and in each region.
newtype Comparison = Comparison (ForeignPtr C.CComparison)

-- | The table of changes.
instance Show Comparison where
  show = withoutFinalNewline . renderComparison TextFormat

-- | Compares an old result with a new one. It gives 'System.PAPI.EMISMATCH' if a value is missing
-- on one side, or if the two differ in source, domain or scope. With any limit, it also does
-- if a result is not complete or the jobs differ in size.
compareResults :: CompareOptions -> Result -> Result -> Either PapiError Comparison
compareResults options old new = unsafePerformIO . try . withCompareOptions options $ \how ->
  withResult old $ \before -> withResult new $ \after -> mask_ $ do
    made <- receive (C.compareResults before after how)
    Comparison <$> newForeignPtr C.comparisonFinalize made

listOf :: (C.ComparisonInfo -> Word64) -> (Ptr C.CComparison -> Word64 -> IO a) -> Comparison -> [a]
listOf size item (Comparison comparison) = unsafePerformIO . withForeignPtr comparison $ \p -> do
  info <- C.receiveComparisonInfo (check . C.comparisonDescribe p)
  mapM (item p) (takeWhile (< size info) [0 ..])

-- | Every change.
comparisonChanges :: Comparison -> [Change]
comparisonChanges = map detailChange . comparisonDetails

-- | Every change, in detail.
comparisonDetails :: Comparison -> [Detail]
comparisonDetails = listOf C.comparisonInfoChanges $ \p index ->
  toDetail <$> C.receiveChange (check . C.comparisonChange p index)

-- | The changes that are past their limit in 'compareFailOver'.
comparisonFailures :: Comparison -> [Change]
comparisonFailures = filter changeFailed . comparisonChanges

-- | The changes that are past their limit, but that the samples cannot settle. They are not among
-- the 'comparisonFailures'.
comparisonInconclusive :: Comparison -> [Detail]
comparisonInconclusive = filter detailInconclusive . comparisonDetails

-- | The lines to read beside the changes: warnings, differences between the two environments, and
-- both results' own notes.
comparisonNotes :: Comparison -> [String]
comparisonNotes = listOf C.comparisonInfoNotes (\p -> receiveString . C.comparisonNote p)

formatter :: Format -> Comparison -> Word32 -> C.TextWriter
formatter format (Comparison comparison) style buffer capacity size =
  withForeignPtr comparison $ \p ->
    C.comparisonFormat p (enumCode format) style buffer capacity size

-- | As 'TextFormat', 'JsonFormat', 'MarkdownFormat' or 'HtmlFormat'. The others throw a
-- t'PapiError'.
renderComparison :: Format -> Comparison -> String
renderComparison format comparison =
  decode (unsafePerformIO (receiveText (formatter format comparison 0)))

-- | 'hPrintComparison' to standard output.
printComparison :: Comparison -> IO ()
printComparison = hPrintComparison stdout

-- | Writes the table, as 'hPrintResult' does.
hPrintComparison :: Handle -> Comparison -> IO ()
hPrintComparison output = hPutStyled output . formatter TextFormat

-- | Replaces the file atomically: a failure leaves the old one whole.
saveComparison :: Format -> FilePath -> Comparison -> IO ()
saveComparison format path (Comparison comparison) =
  withForeignPtr comparison $ \p -> withPath path (check . C.comparisonSave p (enumCode format))
