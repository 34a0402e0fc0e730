//! What Kafka Streams commits beside an offset.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;

use crate::time::Timestamp;

#[derive(Debug, PartialEq, Eq)]
pub(super) struct JavaProgress {
    /// The highest timestamp read from the partition, if any.
    pub time: Option<Timestamp>,
    /// For each store that emits on close, the close time of its last emission.
    pub emitted: BTreeMap<String, Timestamp>,
}

impl JavaProgress {
    /// `None` if something else wrote it.
    pub fn decode(metadata: &str) -> Option<Self> {
        let bytes = BASE64.decode(metadata).ok()?;
        let mut rest = &bytes[..];
        let [1 | 2] = take(&mut rest)? else { return None };
        let time = Timestamp(i64::from_be_bytes(take(&mut rest)?));
        let mut emitted = BTreeMap::new();
        let entries = if rest.is_empty() { 0 } else { u32::from_be_bytes(take(&mut rest)?) };
        for _ in 0..entries {
            let length = u32::from_be_bytes(take(&mut rest)?) as usize;
            let store = String::from_utf8_lossy(rest.split_off(..length)?).into_owned();
            emitted.insert(store, Timestamp(i64::from_be_bytes(take(&mut rest)?)));
        }
        rest.is_empty().then_some(Self { time: Some(time).filter(|time| time.0 >= 0), emitted })
    }
}

fn take<const N: usize>(rest: &mut &[u8]) -> Option<[u8; N]> {
    rest.split_off(..N)?.try_into().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    const WITH_ENTRY: &[u8] = b"\x02\0\0\0\0\0\0\x03\xe8\0\0\0\x01\0\0\0\x04sums\0\0\0\0\0\0\0\x07";

    #[test]
    fn both_of_javas_versions_are_read_and_nothing_else() {
        let only_time = Some(JavaProgress { time: Some(Timestamp(1000)), emitted: BTreeMap::new() });
        assert!(["AgAAAAAAAAPo", "AQAAAAAAAAPo"].iter().all(|text| JavaProgress::decode(text) == only_time));
        let emitted = JavaProgress::decode(&BASE64.encode(WITH_ENTRY)).unwrap().emitted;
        assert_eq!(emitted, [("sums".to_owned(), Timestamp(7))].into());
        assert_eq!(["", r#"{"v":1}"#, "AwAAAAAAAAPo", "AgAA"].map(JavaProgress::decode), [None, None, None, None]);
    }

    #[test]
    fn damaged_metadata_is_read_or_refused() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let mut bytes = WITH_ENTRY.to_vec();
            (0..random.usize(..30)).for_each(|_| bytes[random.usize(..WITH_ENTRY.len())] = random.u8(..));
            bytes.resize(random.usize(..40), random.u8(..));
            let read = JavaProgress::decode(&BASE64.encode(&bytes));
            assert!(read.is_none_or(|read| bytes.len() >= 9 + 12 * read.emitted.len() && bytes[0] <= 2));
        }
    }
}
