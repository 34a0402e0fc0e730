//! State that the first release wrote. Every later release must read it, so never regenerate these files.

use std::fs;
use std::path::Path;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::*;
use crate::record::Header;

const FIXTURE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/format-1");

type Id = (String, i64, Option<Uuid>, Kind);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
enum Kind {
    Plain,
    Tagged(Vec<u8>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Thing {
    kind: Kind,
    price: f64,
    total: i128,
    note: Option<Option<String>>,
}

/// A line of the changelog's dump.
#[derive(Deserialize)]
struct Dumped {
    key: Vec<u8>,
    value: Option<Vec<u8>>,
    timestamp: Timestamp,
    headers: Vec<(String, Option<Vec<u8>>)>,
}

fn entries() -> [(Id, Thing); 2] {
    let tagged = || Kind::Tagged(vec![0, 1, 255]);
    [
        (("a\0é".into(), -1, None, Kind::Plain), Thing { kind: tagged(), price: 1.5, total: -7, note: Some(None) }),
        (
            ("b".into(), 1 << 40, Some(Uuid::from_u128(256)), tagged()),
            Thing { kind: Kind::Plain, price: -0.25, total: i128::MIN, note: Some(Some("brief".into())) },
        ),
    ]
}

fn assert_whole(world: &World) -> Result<()> {
    let (mut shard, store) = world.start::<Id, Thing>()?;
    let [lasting, expiring] = entries();
    world.set_time(4999);
    assert_eq!(all(store.iter()), [lasting.clone(), expiring]);
    assert_eq!(store.read_stamped(&lasting.0, |found| found.map(|(_, time)| time))?, Some(Timestamp(1000)));
    world.set_time(5000);
    assert_eq!(all(store.iter()), [lasting]);
    shard.expire()?;
    assert_eq!(flush(&mut shard)?.len(), 1);
    Ok(())
}

#[test]
fn the_changelog_restores() -> Result<()> {
    let mut world = World::simulated(ROOMY);
    for line in fs::read_to_string(Path::new(FIXTURE).join("changelog.jsonl"))?.lines() {
        let Dumped { key, value, timestamp, headers } = serde_json::from_str(line)?;
        let headers = headers.into_iter().map(|(name, value)| Header { name, value }).collect();
        world.changelog.push(Some(Record { key, value, timestamp, headers }));
    }
    assert_whole(&world)
}

#[test]
fn the_state_folder_opens_without_a_restore() -> Result<()> {
    let folder = tempfile::tempdir()?;
    copy(&Path::new(FIXTURE).join("state"), folder.path())?;
    let mut world = World::on(files::disk(folder.path(), ROOMY)?);
    assert_eq!(world.disk.process_id(), "4f1c2b7e-8a35-4d60-9b52-0c7d1e6a9f38");
    world.changelog = vec![None; 4];
    assert_whole(&world)
}

fn copy(from: &Path, to: &Path) -> Result<()> {
    if from.is_file() {
        return Ok(fs::copy(from, to).map(drop)?);
    }
    fs::create_dir_all(to)?;
    fs::read_dir(from)?.try_for_each(|entry| {
        let entry = entry?;
        copy(&entry.path(), &to.join(entry.file_name()))
    })
}
