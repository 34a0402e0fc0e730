//! The keys of windowed results, in the bytes that Kafka Streams writes.
//!
//! Only the inner key chooses the partition, so all of a key's windows stay in order.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::{Encoding, Format, Message, Notation, notation};
use crate::error::Result;
use crate::time::Timestamp;

const TIME: usize = size_of::<i64>();

/// A key and its window. In a topic it is the key's bytes, the end and the start, as Java writes a session.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Windowed<K> {
    /// The key that was grouped by.
    pub key: K,
    /// Inclusive.
    pub start: Timestamp,
    /// Inclusive for sliding windows and sessions, and otherwise exclusive.
    pub end: Timestamp,
}

/// A key and its window's start. In a topic it is the key's bytes and the start, as Java writes a time window.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct WindowStart<K> {
    /// The key that was grouped by.
    pub key: K,
    /// Inclusive.
    pub start: Timestamp,
}

impl<K> Windowed<K> {
    /// Leaves out the end.
    pub fn by_start(self) -> WindowStart<K> {
        WindowStart { key: self.key, start: self.start }
    }
}

impl<K: Message> Message for Windowed<K> {
    const FORMAT: Format<Self> = Format {
        encoding: encoding::<K, 2>("windowed"),
        write: |it, out| write(&it.key, [it.end, it.start], out),
        read: |bytes, writer| {
            let (key, [end, start]) = split(bytes)?;
            Ok(Self { key: K::FORMAT.decode_written(Some(key), writer)?, start, end })
        },
    };
}

impl<K: Message> Message for WindowStart<K> {
    const FORMAT: Format<Self> = Format {
        encoding: encoding::<K, 1>("window start"),
        write: |it, out| write(&it.key, [it.start], out),
        read: |bytes, writer| {
            let (key, [start]) = split(bytes)?;
            Ok(Self { key: K::FORMAT.decode_written(Some(key), writer)?, start })
        },
    };
}

fn write<K: Message, const N: usize>(key: &K, times: [Timestamp; N], out: &mut Vec<u8>) -> Result<bool> {
    if !(K::FORMAT.write)(key, out)? {
        return Err("a window's key cannot be null; filter null keys out, or give them a value".into());
    }
    out.extend(times.iter().flat_map(|time| time.0.to_be_bytes()));
    Ok(true)
}

fn split<const N: usize>(bytes: Option<&[u8]>) -> Result<(&[u8], [Timestamp; N])> {
    let bytes = bytes.ok_or("it is null, but its type is not an `Option`")?;
    let (key, times) = bytes.split_at(bytes.len().checked_sub(N * TIME).ok_or("it is too short to end in a window")?);
    let (times, _) = times.as_chunks();
    Ok((key, std::array::from_fn(|index| Timestamp(i64::from_be_bytes(times[index])))))
}

/// How `local` shows both kinds.
#[derive(Serialize, Deserialize)]
struct Shown {
    key: Box<RawValue>,
    start: Timestamp,
    #[serde(skip_serializing_if = "Option::is_none")]
    end: Option<Timestamp>,
}

const fn encoding<K: Message, const N: usize>(name: &'static str) -> Encoding {
    let notation = Notation::Converted { to_json: to_json::<K, N>, from_json: from_json::<K, N> };
    Encoding { name, notation, unplaced: N * TIME, framing: K::FORMAT.encoding.framing }
}

fn to_json<K: Message, const N: usize>(bytes: &[u8]) -> Result<String> {
    let ((key, times), mut json) = (split::<N>(Some(bytes))?, Vec::new());
    notation::to_json(K::FORMAT.encoding.notation, Some(key), &mut json)?;
    let shown = Shown { key: serde_json::from_slice(&json)?, start: times[N - 1], end: (N > 1).then(|| times[0]) };
    Ok(serde_json::to_string(&shown)?)
}

fn from_json<K: Message, const N: usize>(json: &str) -> Result<Vec<u8>> {
    let Shown { key, start, end } = serde_json::from_str(json)?;
    let mut bytes = notation::from_json(K::FORMAT.encoding.notation, key.get()).map(Cow::into_owned)?;
    if N > 1 {
        bytes.extend(end.ok_or("the window has no `end`")?.0.to_be_bytes());
    }
    bytes.extend(start.0.to_be_bytes());
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn windowed_keys_have_javas_bytes_and_a_readable_notation() -> Result<()> {
        let (key, mut buffer) = (Windowed { key: "ab".to_owned(), start: Timestamp(1), end: Timestamp(2) }, Vec::new());
        let session = b"ab\0\0\0\0\0\0\0\x02\0\0\0\0\0\0\0\x01";
        assert_eq!(Windowed::FORMAT.encode(&key, &mut buffer)?, Some(&session[..]));
        assert_eq!(Windowed::<String>::FORMAT.decode(Some(session))?, key);
        assert_eq!(to_json::<String, 2>(session)?, r#"{"key":"ab","start":1,"end":2}"#);
        assert_eq!(from_json::<String, 2>(r#"{"key":"ab","start":1,"end":2}"#)?, session);

        assert_eq!(WindowStart::FORMAT.encode(&key.by_start(), &mut buffer)?, Some(&b"ab\0\0\0\0\0\0\0\x01"[..]));
        assert_eq!(to_json::<String, 1>(&buffer)?, r#"{"key":"ab","start":1}"#);
        assert!(WindowStart::<String>::FORMAT.decode(Some(b"short")).is_err());
        Ok(())
    }

    #[test]
    fn fuzz_windowed_keys_come_back_from_bytes_and_from_their_notation() {
        fn check<T: Message>(bytes: &[u8]) {
            let (Ok(key), notation, mut json) =
                (T::FORMAT.decode(Some(bytes)), T::FORMAT.encoding.notation, Vec::new())
            else {
                return;
            };
            assert_eq!(T::FORMAT.encode(&key, &mut Vec::new()).unwrap(), Some(bytes));
            notation::to_json(notation, Some(bytes), &mut json).unwrap();
            assert_eq!(notation::from_json(notation, str::from_utf8(&json).unwrap()).unwrap(), bytes);
        }
        streams_fuzz::bytes(&[b"8 bytes.\0\0\0\0\0\0\0\x02\0\0\0\0\0\0\0\x01"], |bytes| {
            check::<Windowed<String>>(bytes);
            check::<Windowed<i64>>(bytes);
            check::<WindowStart<Vec<u8>>>(bytes);
            check::<WindowStart<WindowStart<String>>>(bytes);
        });
        streams_fuzz::text(&[r#"{"key":"a\u00e9","start":1,"end":2}"#], |json| {
            if let Ok(bytes) = from_json::<String, 2>(json) {
                Windowed::<String>::FORMAT.decode(Some(&bytes)).unwrap();
            }
        });
    }
}
