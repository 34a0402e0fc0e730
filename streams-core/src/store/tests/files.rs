//! Real folders: locked, damaged and unwritable.

use std::fs;
use std::path::{Path, PathBuf};

use tempfile::{TempDir, tempdir};

use super::*;
use crate::config::Settings;

const KEYS: u32 = 10_000;

pub(super) fn disk(state_dir: &Path, memory: usize) -> Result<Disk> {
    let settings = Settings { state_dir: state_dir.to_owned(), state_memory: Some(memory), ..Settings::new("app") };
    Disk::open(&settings, &[spec()])
}

/// A stopped process's folder, and the database in it.
fn saved() -> Result<(TempDir, PathBuf, World)> {
    let folder = tempdir()?;
    let mut world = World::on(disk(folder.path(), ROOMY)?);
    let (mut shard, mut store) = world.start()?;
    (0..KEYS).try_for_each(|key| store.put(key, key))?;
    world.commit(&mut shard)?;
    shard.close(world.now)?;
    world.disk = World::simulated(0).disk;
    let database = folder.path().join("app/things-0");
    Ok((folder, database, world))
}

fn count_right(world: &World) -> Result<usize> {
    let (_shard, store) = world.start::<u32, u32>()?;
    Ok(store.iter().collect::<Result<Vec<_>>>()?.iter().filter(|(key, value)| key == value).count())
}

#[test]
fn a_folder_has_one_process_at_a_time_and_keeps_its_id_and_offsets() -> Result<()> {
    let (folder, ..) = saved()?;
    let first = disk(folder.path(), ROOMY)?;
    assert!(complaint(disk(folder.path(), ROOMY)).contains("stop it, or give each process its own `state.dir`"));
    let id = first.process_id().to_owned();
    drop(first);
    let second = disk(folder.path(), ROOMY)?;
    assert_eq!((second.process_id(), second.offsets()), (&*id, vec![("things".into(), 0, KEYS.into())]));
    Ok(())
}

#[test]
fn processes_without_persistent_stores_need_no_folder() -> Result<()> {
    let folder = tempdir()?;
    let settings = Settings { state_dir: folder.path().to_owned(), ..Settings::new("app") };
    let stores = [StoreSpec { in_memory: true, ..spec() }];
    assert_ne!(Disk::open(&settings, &stores)?.process_id(), Disk::open(&settings, &stores)?.process_id());
    assert_eq!(fs::read_dir(folder.path())?.count(), 0);
    Ok(())
}

#[test]
fn any_damage_to_any_file_ends_in_a_rebuild() -> Result<()> {
    type Damage = fn(&Path, Vec<u8>) -> std::io::Result<()>;
    let damages: [Damage; 4] = [
        |file, _| fs::remove_file(file),
        |file, _| fs::write(file, ""),
        |file, bytes| fs::write(file, &bytes[..bytes.len() / 2]),
        |file, mut bytes: Vec<u8>| {
            let place = bytes.len() / 3;
            bytes[place] ^= 0x40;
            fs::write(file, bytes)
        },
    ];
    let mut found_late = 0;
    for kind in [".sst", "MANIFEST", "CURRENT"] {
        for damage in damages {
            let (folder, database, mut world) = saved()?;
            for file in fs::read_dir(database)? {
                let file = file?.path();
                if file.file_name().is_some_and(|name| name.to_string_lossy().contains(kind)) {
                    damage(&file, fs::read(&file)?)?;
                }
            }
            world.disk = Arc::new(disk(folder.path(), ROOMY)?);
            // A bad block shows only when it is read.
            let count = count_right(&world).or_else(|error| {
                assert!(error.to_string().contains("start the application again to rebuild it"), "{error}");
                found_late += 1;
                count_right(&world)
            })?;
            assert_eq!(count, KEYS as usize);
        }
    }
    assert_eq!(found_late, 1);
    Ok(())
}

#[test]
fn a_folder_that_cannot_be_made_is_named_with_the_setting_to_change() -> Result<()> {
    let file = tempfile::NamedTempFile::new()?;
    let error = complaint(disk(file.path(), ROOMY));
    assert!(error.contains(&*file.path().to_string_lossy()) && error.contains("set `state.dir`"), "{error}");
    Ok(())
}

#[test]
fn a_failed_checkpoint_says_what_to_do_and_leaves_the_last_one() -> Result<()> {
    let (folder, database, mut world) = saved()?;
    world.disk = Arc::new(disk(folder.path(), ROOMY)?);
    let (mut shard, mut store) = world.start()?;
    store.put(KEYS, KEYS)?;
    world.commit(&mut shard)?;
    // Permissions would not stop a test that runs as root.
    fs::create_dir(database.join("incoming.tmp"))?;
    assert!(complaint(shard.close(world.now)).contains("make room on that disk, or set `state.dir`"));
    assert_eq!(world.open()?.offset(), i64::from(KEYS));
    assert_eq!(count_right(&world)?, KEYS as usize + 1);
    Ok(())
}
