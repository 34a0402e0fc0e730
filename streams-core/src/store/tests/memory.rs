//! The budget that all shards share.

use super::*;
use crate::record::Headers;
use crate::store::{Agenda, Staging};
use crate::time::Wake;

const BUDGET: usize = 380_000;

#[test]
fn many_shards_share_one_budget() -> Result<()> {
    let mut worlds: Vec<_> = (0..20).map(|partition| World { partition, ..World::simulated(BUDGET) }).collect();
    let disk = Arc::clone(&worlds[0].disk);
    worlds.iter_mut().for_each(|world| world.disk = Arc::clone(&disk));
    let mut tasks = all(worlds.iter().map(World::start::<u32, String>));
    let mut commits = 0;
    for key in 0..1000 {
        tasks.iter_mut().try_for_each(|(_, store)| store.put(key, "x".repeat(100)))?;
        if disk.wants_commit() {
            commits += 1;
            worlds.iter_mut().zip(&mut tasks).try_for_each(|(world, (shard, _))| world.commit(shard).map(drop))?;
            assert!(!disk.wants_commit());
        }
    }
    // Each write takes over 200 bytes, and the budget holds about a tenth of them.
    assert!((10..200).contains(&commits), "{commits} commits");
    assert!(tasks.iter().all(|(_, store)| store.iter().count() == 1000));
    Ok(())
}

#[test]
fn an_idle_shard_gives_back_what_a_busy_one_needs() -> Result<()> {
    let mut idle = World::simulated(BUDGET);
    let mut busy = World { partition: 1, disk: Arc::clone(&idle.disk), ..World::simulated(0) };
    let ((mut idle_shard, mut idle_store), (mut busy_shard, mut busy_store)) = (idle.start()?, busy.start()?);
    (0..3000).try_for_each(|key| idle_store.put(key, 0))?;
    idle.commit(&mut idle_shard)?;
    assert_eq!(idle_shard.maintain(idle.now)?, Wake::At(secs(1)));
    (0..1400).try_for_each(|key| busy_store.put(key, 0))?;
    busy.commit(&mut busy_shard)?;
    assert!(busy.disk.wants_commit());
    idle_shard.maintain(idle.now)?;
    assert!(!busy.disk.wants_commit());
    Ok(())
}

#[test]
fn one_scan_can_read_more_than_fits() -> Result<()> {
    let mut world = World::simulated(BUDGET);
    let (mut shard, mut store) = world.start::<u32, String>()?;
    (0..20_000).try_for_each(|key| store.put(key, "x".repeat(100)))?;
    world.commit(&mut shard)?;
    let (mut over, mut longest_over) = (0, 0);
    for entry in &store {
        entry?;
        over = if world.disk.wants_commit() { over + 1 } else { 0 };
        longest_over = longest_over.max(over);
    }
    assert!(longest_over < 1000, "over the budget for {longest_over} entries in a row");
    Ok(())
}

#[test]
fn headers_that_wait_for_a_commit_are_in_the_budget() -> Result<()> {
    let mut world = World::simulated(BUDGET);
    let (mut shard, mut store) = world.start::<u32, u32>()?;
    (0..500).try_for_each(|key| store.put(key, 0))?;
    world.commit(&mut shard)?;
    for key in 0..500 {
        let mut headers = Headers::default();
        headers.add("trace", [0; 1000]);
        store.modify(&key, headers, |_| ())?;
    }
    assert!(world.disk.wants_commit());
    world.commit(&mut shard)?;
    assert!(!world.disk.wants_commit());
    Ok(())
}

#[test]
fn partial_results_share_one_budget_however_many_tasks_hold_them() -> Result<()> {
    let world = World::simulated(48 << 20);
    let (mut tasks, mut held) = (Vec::from_iter((0..10).map(|_| Staging::<u32, u64>::new(&world.disk))), [0; 10]);
    for key in 0..40_000 {
        for (staging, held) in tasks.iter_mut().zip(&mut held) {
            staging.row(&key, &mut Headers::default())?.value = Some(1);
            *held += 1;
            if staging.is_full() {
                assert!(std::mem::take(held) > 1000);
                staging.drain(|_| Ok(()))?;
            }
        }
        assert!(held.iter().sum::<usize>() * 64 < 8 << 20);
    }
    Ok(())
}

#[test]
fn draining_an_agenda_passes_each_delete_on_disk_about_once() -> Result<()> {
    let drive = SimulatedDrive::default();
    let mut world = World::on(Disk::simulated(drive.clone(), "process", 50_000));
    let (mut shard, store) = world.start()?;
    let mut agenda = Agenda::<u32>::new(store, 0);
    (0..20_000_u32).try_for_each(|item| agenda.insert(Timestamp(5), item, ()))?;
    for item in 0..20_000 {
        if item % 500 == 0 {
            agenda.first()?;
            world.commit(&mut shard)?;
        }
        assert_eq!(agenda.pop(Timestamp(5))?.map(|due| due.key.1), Some(item));
    }
    assert!(drive.deletes_passed() < 20_000, "{}", drive.deletes_passed());
    agenda.insert(Timestamp(5), 7_u32, ())?;
    assert_eq!(agenda.pop(Timestamp(5))?.map(|due| due.key.1), Some(7));
    Ok(())
}
