{-# LANGUAGE BangPatterns #-}

-- | Text to and from C. The core speaks UTF-8 whatever the locale.
module System.PAPI.Foreign.Text
  ( encode,
    decode,
    peekText,
    constantText,
    withText,
    withJoined,
    withPath,
    receiveText,
    hPutStyled,
    withoutFinalNewline,
  )
where

import Control.Exception (IOException, handle, throwIO, try)
import Control.Monad (forM_, when)
import Data.ByteString (ByteString)
import qualified Data.ByteString as Bytes
import qualified Data.ByteString.Builder as Builder
import qualified Data.ByteString.Char8 as Char8
import Data.ByteString.Internal (toForeignPtr)
import qualified Data.ByteString.Lazy as Lazy
import Data.ByteString.Unsafe (unsafeUseAsCStringLen)
import Data.Char (isAscii, ord)
import Data.List (dropWhileEnd, foldl')
import Data.Word (Word32)
import Foreign.C.String (CString, castCharToCChar, withCAString)
import Foreign.Marshal (allocaBytes, with)
import Foreign.Ptr (plusPtr)
import Foreign.Storable (Storable (..))
import qualified GHC.Foreign
import GHC.ForeignPtr (unsafeWithForeignPtr)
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

-- | Lends a C string, or throws if the text would end early in C. This and 'withJoined' are in the
-- cost of every measurement, so they make one buffer and copy once.
withText :: String -> (CString -> IO a) -> IO a
withText text use
  | all (\c -> c /= '\0' && isAscii c) text = withCAString text use
  | otherwise = withJoined [encode text] use
{-# INLINE withText #-}

-- | The parts as one C string, with commas between them.
withJoined :: [ByteString] -> (CString -> IO a) -> IO a
withJoined parts use = allocaBytes (joinedSize parts) $ \buffer ->
  copyJoined buffer parts >> use buffer
{-# INLINE withJoined #-}

joinedSize :: [ByteString] -> Int
joinedSize = foldl' (\bytes part -> bytes + Bytes.length part + 1) 1

copyJoined :: CString -> [ByteString] -> IO ()
copyJoined !to [] = poke to 0
copyJoined !to (part : rest) = do
  let (memory, offset, size) = toForeignPtr part
  forM_ [0 .. size - 1] $ \index -> do
    byte <- unsafeWithForeignPtr memory (`peekElemOff` (offset + index))
    if byte == 0 then refuseNul (decode part) else pokeByteOff to index byte
  pokeElemOff to size (castCharToCChar (if null rest then '\0' else ','))
  copyJoined (to `plusPtr` (size + 1)) rest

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
