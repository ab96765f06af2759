-- | Failures.
module System.PAPI.Error
  ( PapiError (..),
    check,
    failWith,
    statusFromCode,
  )
where

import Control.Exception (Exception, finally, throwIO)
import Control.Monad (unless)
import Data.Int (Int32)
import Data.List (find)
import Data.Maybe (fromMaybe)
import Foreign.Ptr (Ptr, nullPtr)
import qualified GHC.Foreign
import GHC.IO.Encoding.Failure (CodingFailureMode (TransliterateCodingFailure))
import GHC.IO.Encoding.UTF8 (mkUTF8)
import qualified System.PAPI.Foreign.Calls as C
import System.PAPI.Status

-- | What this library throws.
data PapiError = PapiError
  { -- | The kind of failure.
    errorStatus :: Status,
    -- | The cause and, where there is one, the fix.
    errorMessage :: String
  }
  deriving (Eq)

-- | As a user should read it.
instance Show PapiError where
  show (PapiError status message) = "papikit: " ++ message ++ " (" ++ show status ++ ")"

instance Exception PapiError

-- | The inverse of 'statusCode'.
statusFromCode :: Int32 -> Status
statusFromCode code = fromMaybe (UnknownStatus code) (find ((== code) . statusCode) allStatuses)

failWith :: Status -> String -> IO a
failWith status = throwIO . PapiError status

-- | Makes a call, and throws if it fails.
check :: C.Checked -> IO ()
check call = do
  failure <- call
  unless (failure == nullPtr) (throwFailure failure)
{-# INLINE check #-}

throwFailure :: Ptr C.CFailure -> IO ()
throwFailure failure = (`finally` C.failureFree failure) $ do
  status <- statusFromCode <$> C.failureStatus failure
  message <- C.failureMessage failure
  failWith status =<< GHC.Foreign.peekCString (mkUTF8 TransliterateCodingFailure) message
{-# NOINLINE throwFailure #-}
