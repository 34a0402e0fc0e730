//! What queries read, against a `BTreeMap` of the committed state.

use std::collections::BTreeMap;
use std::ops::Bound::Included;
use std::pin::pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, Waker};

use super::*;
use crate::codec::Codec;
use crate::error::StreamsError;
use crate::store::{Page, Reflection, Search, Standing, Wanted};

fn key(key: u16) -> Wanted {
    Wanted::key(Format::<u16>::of::<Ordered>(), &key).unwrap()
}

fn span(first: u16, last: u16) -> Wanted {
    Wanted::between("things", Format::<u16>::of::<Ordered>(), Included(&first), Included(&last)).unwrap()
}

/// Every page. `Pending` if it would have to wait.
fn ask(mirror: &Reflection, wanted: Wanted, limit: usize, stale: bool) -> Poll<Result<Vec<(u16, u32)>, StreamsError>> {
    let (mut search, mut found) = (Search { wanted, from: None, limit }, Vec::new());
    loop {
        let mut page = Page::default();
        let context = &mut Context::from_waker(Waker::noop());
        std::task::ready!(pin!(mirror.clone().search(&search, 0, stale, &mut page)).poll(context))?;
        let decode = |key: &[u8], value: &[u8]| (Ordered::decode(key).unwrap(), Binary::decode(value).unwrap());
        found.extend(page.entries.iter().map(|(position, value)| decode(&position.key, value)));
        let Some(next) = page.next else { return Poll::Ready(Ok(found)) };
        search.from = Some(next);
    }
}

fn read(mirror: &Reflection, wanted: Wanted, limit: usize) -> Vec<(u16, u32)> {
    let Poll::Ready(found) = ask(mirror, wanted, limit, true) else { panic!("a stale read never waits") };
    found.unwrap()
}

#[test]
fn an_owner_and_its_standby_show_exactly_what_is_committed() -> Result<()> {
    for seed in 0..24 {
        let mut random = fastrand::Rng::with_seed(seed);
        let [mut world, mut follower] = [(); 2].map(|()| World::simulated([6000, ROOMY][seed as usize % 2]));
        (world.spec.in_memory, follower.spec.in_memory) = (seed % 3 == 0, seed % 3 == 0);
        let ((mut shard, mut store), mut standby) = (world.start::<u16, u32>()?, follower.open()?);
        let (mut model, mut committed) = (BTreeMap::new(), BTreeMap::new());
        let (mut mirrors, first_query) = (Vec::new(), random.u32(..200));
        for step in 0..600 {
            let id = random.u16(..150);
            match random.u8(..20) {
                0..11 => drop((store.put(id, step)?, model.insert(id, step))),
                11..17 => drop((store.discard(&id)?, model.remove(&id))),
                _ => {
                    let pause = secs(random.u64(..8));
                    [&mut world, &mut follower].into_iter().for_each(|world| world.wait(pause));
                    world.commit(&mut shard)?;
                    committed.clone_from(&model);
                    follower.changelog.clone_from(&world.changelog);
                    follower.restore(&mut standby, world.changelog.len())?;
                }
            }
            if step >= first_query {
                mirrors.extend(shard.reflect(Standing::Current)?.into_iter().chain(standby.reflect(Standing::Stale)?));
            }
            for mirror in &mirrors {
                let (last, limit) = (id + random.u16(..40), random.usize(1..20));
                let expected = Vec::from_iter(committed.range(id..=last).map(|(id, value)| (*id, *value)));
                assert_eq!(read(mirror, span(id, last), limit), expected, "seed {seed}");
                assert_eq!(read(mirror, span(id, last).only_last(), limit).first(), expected.last(), "seed {seed}");
                assert_eq!(
                    read(mirror, key(id), limit).first(),
                    expected.first().filter(|it| it.0 == id),
                    "seed {seed}"
                );
            }
        }
        assert_eq!(mirrors.len(), 2);
    }
    Ok(())
}

#[test]
fn only_a_key_whose_commit_is_in_doubt_waits() -> Result<()> {
    let mut world = World::simulated(ROOMY);
    let (mut shard, mut store) = world.start::<u16, u32>()?;
    let mirror = shard.reflect(Standing::Current)?.unwrap();
    let get = |id, stale| ask(&mirror, key(id), 1, stale).map(|found| found.ok().map(|found| found[0].1));
    (0..2).try_for_each(|id| store.put(id, 1))?;
    world.commit(&mut shard)?;
    store.put(0, 2)?;
    flush(&mut shard)?;
    assert_eq!(get(0, false), Poll::Ready(Some(1)));
    shard.doubt();
    assert_eq!(
        [get(0, false), get(0, true), get(1, false)],
        [Poll::Pending, Poll::Ready(Some(1)), Poll::Ready(Some(1))]
    );
    shard.publish();
    assert_eq!(get(0, false), Poll::Ready(Some(2)));
    shard.reflect(Standing::Stale)?;
    assert_eq!([get(0, false), get(0, true)], [Poll::Ready(None), Poll::Ready(Some(2))]);
    drop(shard);
    assert_eq!(get(0, true), Poll::Ready(None));
    Ok(())
}

#[test]
fn a_page_is_from_one_commit_while_checkpoints_go_on() -> Result<()> {
    let mut world = World::simulated(ROOMY);
    let (mut shard, mut store) = world.start::<u16, u32>()?;
    (0..50).try_for_each(|id| store.put(id, 100_000))?;
    world.commit(&mut shard)?;
    let (mirror, is_done) = (shard.reflect(Standing::Current)?.unwrap(), AtomicBool::new(false));
    std::thread::scope(|threads| {
        let reader = threads.spawn(|| {
            while !is_done.load(Ordering::Relaxed) {
                assert_eq!(read(&mirror, span(0, 50), 100).iter().map(|it| it.1).sum::<u32>(), 5_000_000);
            }
        });
        let mut random = fastrand::Rng::with_seed(1);
        let transfers = (0..5000).take_while(|_| !reader.is_finished()).try_for_each(|_| {
            store.update(&random.u16(..50), |from| *from -= 1)?;
            store.update(&random.u16(..50), |to| *to += 1)?;
            world.wait(secs(20));
            world.commit(&mut shard).map(drop)
        });
        is_done.store(true, Ordering::Relaxed);
        transfers
    })
}

#[test]
fn the_mirror_of_keys_that_come_and_go_stays_within_the_budget() -> Result<()> {
    let mut world = World::simulated(100_000);
    let (mut shard, mut store) = world.start::<u16, u32>()?;
    store.put(0, 0)?;
    world.commit(&mut shard)?;
    world.wait(secs(31));
    shard.maintain(world.now)?;
    shard.reflect(Standing::Current)?;
    for first in (0..20_000).step_by(100) {
        (first..first + 100).try_for_each(|id| store.discard(&id).and_then(|()| store.put(id + 100, 0)))?;
        world.commit(&mut shard)?;
        assert!(shard.mirrored() < 100_000, "{}", shard.mirrored());
    }
    Ok(())
}

#[test]
fn a_new_mirror_goes_by_the_committed_stream_time() -> Result<()> {
    let mut world = World::simulated(ROOMY);
    world.spec.ttl = Some(secs(1));
    let (mut shard, mut store) = world.start::<u16, u32>()?;
    store.put(0, 7)?;
    world.commit(&mut shard)?;
    world.set_time(5000);
    let mirror = shard.reflect(Standing::Current)?.unwrap();
    assert_eq!(read(&mirror, key(0), 1), [(0, 7)]);
    world.commit(&mut shard)?;
    assert!(read(&mirror, key(0), 1).is_empty());
    Ok(())
}
