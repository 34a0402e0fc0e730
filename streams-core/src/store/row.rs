//! What a store holds for one key, and its forms on disk and in the changelog.

use crate::error::Result;
use crate::record::Headers;
use crate::time::Timestamp;

/// The changelog header that holds an entry's expiry, as big-endian milliseconds.
const EXPIRES_HEADER: &str = "expires";

const LASTING: u8 = 0;
const EXPIRING: u8 = 1;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Row<V> {
    /// `None` if the key is absent.
    pub value: Option<V>,
    pub timestamp: Timestamp,
    /// The stream time from which the value is gone; [`Timestamp::MAX`] is never.
    pub expires: Timestamp,
}

impl<V> Row<V> {
    pub const ABSENT: Self = Self { value: None, timestamp: Timestamp::MIN, expires: Timestamp::MAX };

    #[inline]
    pub(super) fn can_expire(&self) -> bool {
        self.expires != Timestamp::MAX
    }

    #[inline]
    pub(super) fn has_expired(&self, stream_time: Timestamp) -> bool {
        self.can_expire() && self.expires <= stream_time
    }

    pub(super) fn with<W>(&self, value: Option<W>) -> Row<W> {
        Row { value, timestamp: self.timestamp, expires: self.expires }
    }

    #[inline]
    pub(crate) fn changelog_headers(&self) -> Headers {
        let mut headers = Headers::default();
        if self.can_expire() && self.value.is_some() {
            headers.add(EXPIRES_HEADER, self.expires.0.to_be_bytes());
        }
        headers
    }
}

impl<'a> Row<&'a [u8]> {
    pub(super) fn from_changelog(value: Option<&'a [u8]>, timestamp: Timestamp, headers: &Headers) -> Result<Self> {
        let expires = match headers.get(EXPIRES_HEADER).map(<[u8; 8]>::try_from) {
            None => Timestamp::MAX,
            Some(Ok(bytes)) => Timestamp(i64::from_be_bytes(bytes)),
            Some(Err(_)) => return Err(format!("its `{EXPIRES_HEADER}` header is not 8 bytes long").into()),
        };
        Ok(Self { value, timestamp, expires })
    }

    /// Overwrites `buffer` with the form on disk, in which an absent row has none.
    pub(super) fn pack<'b>(&self, buffer: &'b mut Vec<u8>) -> Option<&'b [u8]> {
        let value = self.value?;
        buffer.clear();
        buffer.push(if self.can_expire() { EXPIRING } else { LASTING });
        buffer.extend_from_slice(&self.timestamp.0.to_be_bytes());
        if self.can_expire() {
            buffer.extend_from_slice(&self.expires.0.to_be_bytes());
        }
        buffer.extend_from_slice(value);
        Some(buffer)
    }

    pub(super) fn unpack(bytes: &'a [u8]) -> Option<Self> {
        let time = |bytes: &'a [u8]| {
            bytes.split_first_chunk().map(|(time, rest)| (Timestamp(i64::from_be_bytes(*time)), rest))
        };
        let (&kind, rest) = bytes.split_first()?;
        let (timestamp, rest) = time(rest)?;
        let (expires, value) = match kind {
            LASTING => (Timestamp::MAX, rest),
            EXPIRING => time(rest)?,
            _ => return None,
        };
        Some(Self { value: Some(value), timestamp, expires })
    }
}
