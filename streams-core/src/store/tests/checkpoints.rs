//! What a shard trusts of its disk, and how much it must replay.

use super::*;
use crate::time::Wake;

type Counts = KeyValueStore<u32, u32>;

fn fill(world: &mut World, shard: &mut Shard, store: &mut Counts, keys: std::ops::Range<u32>) -> Result<()> {
    keys.into_iter().try_for_each(|key| store.put(key, key))?;
    world.commit(shard).map(drop)
}

fn closed_with(keys: u32) -> Result<World> {
    let mut world = World::simulated(ROOMY);
    let (mut shard, mut store) = world.start()?;
    fill(&mut world, &mut shard, &mut store, 0..keys)?;
    shard.close(world.now)?;
    Ok(world)
}

#[test]
fn after_a_crash_only_the_tail_is_replayed() -> Result<()> {
    let mut world = World::simulated(ROOMY);
    let (mut shard, mut store) = world.start()?;
    fill(&mut world, &mut shard, &mut store, 0..1000)?;
    assert_eq!(shard.maintain(world.now)?, Wake::At(secs(30)));
    world.wait(secs(30));
    assert_eq!(shard.maintain(world.now)?, Wake::Never);
    fill(&mut world, &mut shard, &mut store, 1000..1010)?;
    store.put(5, 0)?;
    drop(shard);

    assert_eq!(world.disk.offsets(), [("things".into(), 0, 1000)]);
    assert_eq!(world.open()?.offset(), 1000);
    let (_shard, store): (_, Counts) = world.start()?;
    assert_eq!(all(store.iter()), Vec::from_iter((0..1010).map(|key| (key, key))));
    Ok(())
}

#[test]
fn a_restore_closed_midway_claims_only_what_it_applied() -> Result<()> {
    let world = closed_with(1000)?;
    let mut shard = world.open()?;
    shard.wipe()?;
    world.restore(&mut shard, 300)?;
    shard.close(world.now)?;
    assert_eq!(world.open()?.offset(), 300);
    let (_shard, store): (_, Counts) = world.start()?;
    assert_eq!(store.iter().count(), 1000);
    Ok(())
}

#[test]
fn age_counts_from_the_last_time_at_the_end_or_from_a_fresh_start() -> Result<()> {
    let mut world = closed_with(200)?;
    world.wait(RETENTION);
    assert!(!world.open()?.is_too_old_to_catch_up(world.now));
    world.changelog.resize(400, None);
    let mut shard = world.open()?;
    world.restore(&mut shard, 300)?;
    shard.close(world.now)?;
    world.wait(secs(1));
    let mut shard = world.open()?;
    assert!(shard.is_too_old_to_catch_up(world.now));
    shard.wipe()?;
    world.restore(&mut shard, 100)?;
    assert!(!shard.is_too_old_to_catch_up(world.now));
    Ok(())
}

#[test]
fn state_from_another_changelog_topic_is_rebuilt() -> Result<()> {
    let mut world = closed_with(2)?;
    world.info.topic_id += 1;
    let shard = world.open()?;
    assert!(shard.offset() == 0 && shard.is_blank());
    Ok(())
}

#[test]
fn a_shard_has_one_owner_at_a_time_even_if_a_handle_lives_on() -> Result<()> {
    let world = closed_with(2)?;
    let (shard, store): (_, Counts) = world.start()?;
    assert!(world.open().is_err() && world.disk.offsets().is_empty());
    drop(shard);
    assert_eq!(world.open()?.offset(), 2);
    assert!(complaint(store.get(&1)).contains("after its task closed"));
    Ok(())
}

#[test]
fn state_is_deleted_once_its_task_has_been_elsewhere_for_a_while() -> Result<()> {
    let world = closed_with(2)?;
    for (is_assigned, uptime) in [(false, 0), (true, 5), (true, 50), (false, 60), (false, 69)] {
        world.disk.clean_up(|_, _| is_assigned, secs(10), secs(uptime));
        assert_eq!(world.disk.offsets().len(), 1);
    }
    world.disk.clean_up(|_, _| false, secs(10), secs(70));
    assert!(world.disk.offsets().is_empty() && world.open()?.is_blank());
    Ok(())
}

#[test]
fn an_unlogged_store_spills_to_disk_but_reopens_empty() -> Result<()> {
    let mut world = World::simulated(1);
    world.spec.changelog = None;
    let (mut shard, mut store) = world.start()?;
    fill(&mut world, &mut shard, &mut store, 0..100)?;
    assert_eq!(store.iter().count(), 100);
    drop(shard);
    let (_shard, store): (_, Counts) = world.start()?;
    assert_eq!(store.iter().count(), 0);
    Ok(())
}
