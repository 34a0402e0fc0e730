//! What single calls do, and what they log.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::*;
use crate::codec::{Codec, Java};
use crate::store::Parts;
use crate::time::millis;

fn java<K, V>(world: &World) -> Result<(Shard, KeyValueStore<K, V>)>
where
    K: Key,
    V: Data,
    Java: Codec<K> + Codec<V>,
{
    world.start_with(Format::of::<Java>(), Format::of::<Java>())
}

#[test]
fn a_commit_logs_each_key_once_in_first_change_order_as_its_codecs_bytes() -> Result<()> {
    let mut world = World::simulated(ROOMY);
    let (mut shard, mut store) = java::<String, i64>(&world)?;
    for (time, word) in (1..).zip(["b", "a", "b", "brief"]) {
        world.set_time(time);
        store.update(word, |count| *count += 1)?;
    }
    store.discard("brief")?;
    let record =
        |key: &str, count: i64, time| Record::new(key.into(), Some(count.to_be_bytes().into()), Timestamp(time));
    assert_eq!(world.commit(&mut shard)?, [record("b", 2, 3), record("a", 1, 2)]);
    assert_eq!(world.commit(&mut shard)?, []);
    assert_eq!(store.delete("a")?, Some(1));
    assert_eq!(world.commit(&mut shard)?, [Record::new("a".into(), None, Timestamp(4))]);
    Ok(())
}

#[test]
fn prefixes_select_the_start_of_a_string_or_whole_fields() -> Result<()> {
    let (_shard, mut words) = World::simulated(ROOMY).start::<String, ()>()?;
    let (_shard, mut pairs) = World::simulated(ROOMY).start::<(String, i32, u8), ()>()?;
    for (word, number) in [("an", -1), ("an", 2), ("an\0", 0), ("ant", 0), ("b", 0)] {
        words.put(word.into(), ())?;
        pairs.put((word.into(), number, 255), ())?;
    }
    assert_eq!(all(words.prefix("an")), ["an", "an\0", "ant"].map(|word| (word.to_owned(), ())));
    assert_eq!(all(pairs.prefix("an")), [-1, 2].map(|number| (("an".to_owned(), number, 255), ())));
    assert_eq!(pairs.prefix(&("an".to_owned(), 2)).count(), 1);
    assert!(pairs.contains(&Parts(("ant", 0, 255_u8)))?);
    Ok(())
}

#[test]
fn a_range_over_keys_that_are_out_of_order_is_refused() -> Result<()> {
    let (_shard, mut store) = java::<i64, i64>(&World::simulated(ROOMY))?;
    store.put(-1, 0)?;
    assert!(complaint(store.delete_range(-5..5)).contains("`i64` keys are not in order; remove `key =`"));
    assert_eq!(all(store.iter()), [(-1, 0)]);
    Ok(())
}

#[test]
fn a_store_used_inside_its_own_closure_gives_an_error() -> Result<()> {
    let (_shard, mut store) = World::simulated(ROOMY).start::<u8, u8>()?;
    store.put(1, 1)?;
    assert!(complaint(store.read(&1, |_| store.get(&2))?.unwrap()).contains("inside a closure"));
    Ok(())
}

#[test]
fn expired_entries_are_hidden_at_once_and_deleted_in_slices_after_a_restart() -> Result<()> {
    let mut world = World::simulated(30_000);
    world.spec.ttl = Some(millis(100));
    let (mut shard, mut store) = world.start::<u32, ()>()?;
    (0..5000).try_for_each(|key| store.put(key, ()))?;
    store.put_until(5000, (), Timestamp(101))?;
    world.commit(&mut shard)?;
    shard.close(world.now)?;

    let (mut shard, store) = world.start::<u32, ()>()?;
    world.set_time(99);
    assert!(store.contains(&7)? && !shard.expire()? && !shard.is_dirty());
    world.set_time(100);
    assert_eq!((store.get(&7)?, all(store.iter())), (None, vec![(5000, ())]));
    let mut tombstones = Vec::new();
    while shard.expire()? | shard.is_dirty() {
        tombstones.push(world.commit(&mut shard)?.iter().filter(|record| record.value.is_none()).count());
    }
    assert_eq!(tombstones, [1024, 1024, 1024, 1024, 904]);
    Ok(())
}

#[test]
fn steady_expiry_keeps_the_changelog_in_proportion_to_the_live_entries() -> Result<()> {
    let mut world = World::simulated(ROOMY);
    world.spec.ttl = Some(millis(1000));
    let (mut shard, mut store) = world.start::<i64, ()>()?;
    let mut compacted = BTreeMap::new();
    for time in 0..10_000 {
        world.set_time(time);
        store.put(time, ())?;
        shard.expire()?;
        for record in world.commit(&mut shard)? {
            match record.value {
                Some(value) => compacted.insert(record.key, value),
                None => compacted.remove(&record.key),
            };
        }
        assert!(compacted.len() < 1600, "{} entries at {time}", compacted.len());
    }
    Ok(())
}

#[test]
fn a_value_of_another_type_fails_the_commit_even_if_the_error_is_ignored() -> Result<()> {
    for closed in [false, true] {
        let mut world = World::simulated(ROOMY);
        let (mut shard, mut store) = world.start::<String, String>()?;
        store.put("key".into(), "text".into())?;
        world.commit(&mut shard)?;
        if closed {
            shard.close(world.now)?
        } else {
            drop(shard)
        }

        let (mut shard, mut store) = world.start::<String, i64>()?;
        assert!(complaint(store.get("key")).starts_with("store `things`, key `key`: cannot decode the stored value"));
        assert!(store.put("other".into(), 1).is_err() && world.commit(&mut shard).is_err());
        shard.close(world.now)?;
        assert_eq!(world.start::<String, String>().and_then(|(_shard, store)| store.get("key"))?.unwrap(), "text");
    }
    Ok(())
}

#[test]
fn forgetting_decoded_values_shows_what_a_codec_loses() -> Result<()> {
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct Lossy(u8, #[serde(skip)] u8);

    let mut world = World::simulated(ROOMY);
    let (mut shard, mut store) = world.start()?;
    for key in [1, 2] {
        store.put(key, Lossy(1, 1))?;
        world.commit(&mut shard)?;
        shard.forget_decoded()?;
        assert_eq!(store.get(&key)?, Some(Lossy(1, 0)));
    }
    Ok(())
}
