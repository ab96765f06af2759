-- | What the generated "System.PAPI.Foreign.Structs" is built on.
module System.PAPI.Foreign.Memory (withStruct, lendStruct, copyText, copyChars) where

import Data.ByteString (ByteString, packCString)
import Data.Word (Word32)
import Foreign.Marshal (allocaBytesAligned, fillBytes)
import Foreign.Ptr (Ptr, plusPtr)
import Foreign.Storable (peekByteOff, pokeByteOff)

-- | A zeroed struct that starts with its size. That field has 32 or 64 bits; on the little-endian
-- machines that papikit supports, one store of 32 serves both.
withStruct :: Int -> (Ptr s -> IO a) -> IO a
withStruct size use = allocaBytesAligned size 8 $ \p -> do
  fillBytes p 0 size
  pokeByteOff p 0 (fromIntegral size :: Word32)
  use p
{-# INLINE withStruct #-}

-- | Fills a struct, then lends it.
lendStruct :: Int -> (Ptr s -> IO ()) -> (Ptr s -> IO a) -> IO a
lendStruct size fill use = withStruct size $ \p -> fill p >> use p
{-# INLINE lendStruct #-}

-- | The string that the field at this offset points to.
copyText :: Ptr s -> Int -> IO ByteString
copyText p offset = peekByteOff p offset >>= packCString

-- | The string in the array at this offset.
copyChars :: Ptr s -> Int -> IO ByteString
copyChars p offset = packCString (p `plusPtr` offset)
