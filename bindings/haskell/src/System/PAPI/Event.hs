-- | Names of events.
module System.PAPI.Event
  ( Event,
    namedEvent,
    tableEvent,
    eventName,
    eventCode,
    allEvents,
    withEvents,
  )
where

import Data.ByteString (ByteString)
import qualified Data.ByteString as Bytes
import Data.Coerce (coerce)
import Data.Int (Int32)
import Data.String (IsString (..))
import Foreign.C.String (CString)
import System.IO.Unsafe (unsafeDupablePerformIO)
import qualified System.PAPI.Foreign.Calls as C
import System.PAPI.Foreign.Text

-- | Something to count: a constant such as 'System.PAPI.papi_tot_ins', or a name, through
-- 'namedEvent' or @OverloadedStrings@.
--
-- >>> "instructions" == papi_tot_ins
-- True
newtype Event = Event ByteString
  deriving (Eq, Ord)

instance Show Event where
  showsPrec precedence = showsPrec precedence . eventName

instance IsString Event where
  fromString = namedEvent

-- | An event of the table in any spelling (@TOT_INS@, @PAPI_TOT_INS@, @tot_ins@, @instructions@),
-- or one of libpapi's native events. A wrong name fails where it is used, with the nearest right
-- one in the message.
namedEvent :: String -> Event
namedEvent name = maybe spelled tableEvent (eventCode spelled)
  where
    spelled = Event (encode name)

tableEvent :: Int32 -> Event
tableEvent = Event . unsafeDupablePerformIO . Bytes.packCString . C.eventName

-- | Its name in the table, or else as it was given.
eventName :: Event -> String
eventName (Event name) = decode name

-- | Its number in the table. Native events have none.
eventCode :: Event -> Maybe Int32
eventCode (Event name)
  | 0 `Bytes.elem` name || code == 0 = Nothing
  | otherwise = Just code
  where
    code = unsafeDupablePerformIO (Bytes.useAsCString name C.eventFind)

-- | The whole table: libpapi's presets, then the software events. For those that count on this
-- machine, see 'System.PAPI.availableEvents'.
allEvents :: [Event]
allEvents = map tableEvent (takeWhile (/= 0) (map C.eventAt [0 ..]))

-- | As the core's comma-separated list.
withEvents :: [Event] -> (CString -> IO a) -> IO a
withEvents events = withJoined (coerce events)
{-# INLINE withEvents #-}
