//! Damaged checkpoints, rows and changelog records.

use super::*;
use crate::record::Headers;
use crate::store::backend::Drive;
use crate::store::row::Row;

const CHECKPOINT: &str = r#"{"format":1,"topic_id":"00000000-0000-0000-0000-000000000001","offset":1,
    "current_at":1700000000000,"earliest_expiry":90}"#;
const ROWS: &[&[u8]] = &[b"\0\0\0\0\0\0\0\0\x05\xa2ok", b"\x01\0\0\0\0\0\0\0\x05\0\0\0\0\0\0\0\x5a\xa2ok"];

/// A shard of one row, under the key "a".
fn left_on_disk(row: &[u8], checkpoint: &[u8]) -> Result<Shard> {
    let drive = SimulatedDrive::default();
    drive.open("things-0")?.write(&mut |put| put(b"ra\0", Some(row)).and_then(|()| put(b"s", Some(checkpoint))))?;
    World::on(Disk::simulated(drive, "process", ROOMY)).open()
}

fn contents(shard: &mut Shard) -> Result<Vec<(String, String)>> {
    shard.key_value(Format::of::<Ordered>(), Format::of::<Binary>(), Rc::default()).iter().collect()
}

#[test]
fn fuzz_state_with_a_damaged_checkpoint_is_kept_whole_or_dropped() {
    assert_eq!(left_on_disk(ROWS[0], CHECKPOINT.as_bytes()).unwrap().offset(), 1);
    streams_fuzz::bytes(&[CHECKPOINT], |checkpoint| {
        let mut shard = left_on_disk(ROWS[0], checkpoint).unwrap();
        let (offset, entries) = (shard.offset(), contents(&mut shard).unwrap());
        assert!(entries == [("a".into(), "ok".into())] || offset == 0 && entries.is_empty());
    });
}

#[test]
fn fuzz_a_damaged_row_is_read_or_refused_by_name() {
    streams_fuzz::bytes(ROWS, |bytes| {
        if let Some(row) = Row::unpack(bytes) {
            assert_eq!(Row::unpack(row.pack(&mut Vec::new()).unwrap()), Some(row));
        }
        if let Err(error) = contents(&mut left_on_disk(bytes, CHECKPOINT.as_bytes()).unwrap()) {
            assert!(error.to_string().contains("things"), "{error}");
        }
    });
}

#[test]
fn fuzz_a_damaged_changelog_record_is_restored_or_refused_by_name() {
    streams_fuzz::bytes(&[&b"key\0|\xa2ok|\0\0\0\0\0\0\0\x5a"[..], b"key\0|\xa2ok", b"key\0"], |bytes| {
        let mut parts = bytes.splitn(3, |&byte| byte == b'|');
        let (key, value, mut headers) = (parts.next(), parts.next(), Headers::default());
        parts.for_each(|expires| headers.add("expires", expires));
        let mut shard = World::simulated(ROOMY).open().unwrap();
        match shard
            .restore(&Record { key, value, timestamp: Timestamp(5), headers })
            .and_then(|()| contents(&mut shard))
        {
            Ok(entries) => assert!(entries.len() <= usize::from(value.is_some())),
            Err(error) => assert!(error.to_string().contains("`things`"), "{error}"),
        }
    });
}
