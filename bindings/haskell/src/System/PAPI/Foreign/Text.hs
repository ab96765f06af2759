-- | Text to and from C. The core speaks UTF-8 whatever the locale.
module System.PAPI.Foreign.Text
  ( encode,
    decode,
    peekText,
    constantText,
    withBytes,
    withPath,
    receiveText,
    hPutStyled,
    withoutFinalNewline,
  )
where

import Control.Exception (IOException, handle, throwIO, try)
import Control.Monad (when)
import Data.ByteString (ByteString)
import qualified Data.ByteString as Bytes
import qualified Data.ByteString.Builder as Builder
import qualified Data.ByteString.Char8 as Char8
import qualified Data.ByteString.Lazy as Lazy
import Data.ByteString.Unsafe (unsafeUseAsCStringLen)
import Data.Char (isAscii, ord)
import Data.List (dropWhileEnd)
import Data.Word (Word32)
import Foreign.C.String (CString)
import Foreign.Marshal (allocaBytes, with)
import Foreign.Storable (peek)
import qualified GHC.Foreign
import GHC.IO.Encoding (getFileSystemEncoding)
import GHC.IO.Encoding.Failure (CodingFailureMode (RoundtripFailure))
import GHC.IO.Encoding.UTF8 (mkUTF8)
import GHC.IO.FD (fdFD)
import GHC.IO.Handle.FD (handleToFd)
import System.IO (Handle)
import System.IO.Unsafe (unsafeDupablePerformIO)
import System.PAPI.Error
import qualified System.PAPI.Foreign.Calls as C
import System.PAPI.Status

encode :: String -> ByteString
encode text
  | all isAscii text = Char8.pack text
  | otherwise = Lazy.toStrict (Builder.toLazyByteString (foldMap character text))
  where
    -- This range is how GHC holds bytes of an argument that the locale could not decode.
    character c
      | c >= '\xDC80' && c <= '\xDCFF' = Builder.word8 (fromIntegral (ord c))
      | otherwise = Builder.charUtf8 c

decode :: ByteString -> String
decode bytes =
  unsafeDupablePerformIO $
    unsafeUseAsCStringLen bytes (GHC.Foreign.peekCStringLen (mkUTF8 RoundtripFailure))

peekText :: CString -> IO String
peekText = GHC.Foreign.peekCString (mkUTF8 RoundtripFailure)

-- | For a string that lasts as long as the process.
constantText :: CString -> String
constantText = unsafeDupablePerformIO . peekText

withBytes :: ByteString -> (CString -> IO a) -> IO a
withBytes bytes use = do
  when (0 `Bytes.elem` bytes) (refuseNul (decode bytes))
  Bytes.useAsCString bytes use

withPath :: FilePath -> (CString -> IO a) -> IO a
withPath path use = do
  when ('\0' `elem` path) (refuseNul path)
  encoding <- getFileSystemEncoding
  GHC.Foreign.withCString encoding path use

refuseNul :: String -> IO ()
refuseNul text = failWith EINVAL (show (take 100 text) ++ " has a NUL character in it")

-- | The whole text of a call that fills a buffer.
receiveText :: C.TextWriter -> IO ByteString
receiveText write = with 0 (attempt 16384)
  where
    attempt capacity size = do
      outcome <- try . allocaBytes capacity $ \buffer -> do
        check (write buffer (fromIntegral capacity) size)
        written <- peek size
        Bytes.packCStringLen (buffer, fromIntegral written)
      needed <- (+ 1) . fromIntegral <$> peek size
      case outcome of
        Left (PapiError EBUF _) | needed > capacity -> attempt needed size
        _ -> either throwIO pure outcome

-- | Writes text in the style that suits the handle.
hPutStyled :: Handle -> (Word32 -> C.TextWriter) -> IO ()
hPutStyled output write = do
  style <- handle notAFile (handleToFd output >>= C.styleFor . fromIntegral . fdFD)
  receiveText (write style) >>= Bytes.hPut output
  where
    notAFile :: IOException -> IO Word32
    notAFile _ = pure 0

-- | For 'show', after which 'print' adds its own.
withoutFinalNewline :: String -> String
withoutFinalNewline = dropWhileEnd (== '\n')
