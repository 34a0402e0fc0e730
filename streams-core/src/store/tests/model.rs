//! Random histories against a `BTreeMap`, through commits, evictions, crashes and restores.

use std::collections::BTreeMap;
use std::ops::{Bound, RangeBounds};

use fastrand::Rng;

use super::*;
use crate::record::Headers;

type Id = (u8, String);
type Store = KeyValueStore<Id, String>;
/// The value, its timestamp and its expiry.
type Model = BTreeMap<Id, (String, i64, i64)>;

const TTL: i64 = 400;

struct History {
    world: World,
    random: Rng,
    keys: u32,
    model: Model,
    committed: Model,
    /// What a reader of the store's changes knows.
    announced: BTreeMap<Id, String>,
    time: i64,
}

impl History {
    fn key(&mut self) -> Id {
        let number = self.random.u32(..self.keys);
        ([0, 1, 255][number as usize % 3], number.to_string().repeat(1 + number as usize % 4 * 4))
    }

    fn bounds(&mut self) -> (Bound<Id>, Bound<Id>) {
        let mut bound = || match self.random.u8(..5) {
            0 => Bound::Unbounded,
            1 | 2 => Bound::Included(self.key()),
            _ => Bound::Excluded(self.key()),
        };
        (bound(), bound())
    }

    fn entries(&self, wanted: impl Fn(&Id) -> bool) -> Vec<(Id, String)> {
        self.model.iter().filter(|(key, _)| wanted(key)).map(|(key, row)| (key.clone(), row.0.clone())).collect()
    }

    fn expiry(&self, otherwise: i64) -> i64 {
        if self.world.spec.ttl.is_some() { self.time + TTL } else { otherwise }
    }

    fn operate(&mut self, store: &mut Store) -> Result<()> {
        if self.random.u8(..16) == 0 {
            self.time += self.random.i64(1..30);
            self.world.set_time(self.time);
            self.model.retain(|_, row| row.2 > self.time);
        }
        let (key, value, time) = (self.key(), self.random.u16(..).to_string(), self.time);
        match self.random.u8(..100) {
            0..30 => {
                store.put(key.clone(), value.clone())?;
                self.model.insert(key, (value, time, self.expiry(i64::MAX)));
            }
            30..35 => {
                let expires = time + self.random.i64(1..300);
                store.put_until(key.clone(), value.clone(), Timestamp(expires))?;
                self.model.insert(key, (value, time, expires));
            }
            35..55 => {
                store.update(&key, |text| text.push('+'))?;
                let (text, _, expires) = self.model.remove(&key).unwrap_or((String::new(), 0, i64::MAX));
                self.model.insert(key, (text + "+", time, self.expiry(expires)));
            }
            55..62 => assert_eq!(store.delete(&key)?, self.model.remove(&key).map(|row| row.0)),
            62..69 => store.discard(&key).map(|()| drop(self.model.remove(&key)))?,
            69..90 => {
                let found = store.read_stamped(&key, |found| found.map(|(value, time)| (value.clone(), time.0)))?;
                assert_eq!(found, self.model.get(&key).map(|row| (row.0.clone(), row.1)));
            }
            90..96 => self.scan(store)?,
            96 => {
                let mut expected = self.entries(|id| id.0 == key.0);
                expected.reverse();
                assert_eq!(all(store.prefix(&key.0).rev()), expected);
            }
            97 if self.random.u8(..8) == 0 => {
                let bounds = self.bounds();
                let count = self.model.extract_if(.., |key, _| bounds.contains(key)).count();
                assert_eq!(store.delete_range(bounds)?, count);
            }
            _ => self.listen(store)?,
        }
        Ok(())
    }

    /// Takes from both ends, and writes in between.
    fn scan(&mut self, store: &mut Store) -> Result<()> {
        let mut bounds = self.bounds();
        let mut scan = store.range(bounds.clone());
        for _ in 0..self.random.usize(..12) {
            let mut rest = self.model.iter().filter(|(key, _)| bounds.contains(*key));
            let forward = self.random.bool();
            let (found, expected) =
                if forward { (scan.next(), rest.next()) } else { (scan.next_back(), rest.next_back()) };
            let found = found.transpose()?;
            assert_eq!(found, expected.map(|(key, row)| (key.clone(), row.0.clone())));
            let Some((key, _)) = found else { break };
            *(if forward { &mut bounds.0 } else { &mut bounds.1 }) = Bound::Excluded(key);
            let other = self.key();
            if self.random.bool() {
                store.put(other.clone(), "scanned".into())?;
                self.model.insert(other, ("scanned".into(), self.time, self.expiry(i64::MAX)));
            } else {
                store.discard(&other)?;
                self.model.remove(&other);
            }
        }
        Ok(())
    }

    fn listen(&mut self, store: &mut Store) -> Result<()> {
        while let Some(Record { key, value, headers, .. }) = store.next_change()? {
            assert_eq!(headers, Headers::default());
            match value {
                Some(value) => self.announced.insert(key, value),
                None => self.announced.remove(&key),
            };
        }
        Ok(())
    }

    /// One life of a task. It ends as a move or as a crash would end it.
    fn live(&mut self) -> Result<()> {
        if self.random.bool() {
            let mut interrupted = self.world.open()?;
            let end = self.random.usize(interrupted.offset() as usize..=self.world.changelog.len());
            self.world.restore(&mut interrupted, end)?;
            if self.random.bool() {
                interrupted.close(self.world.now)?;
            }
        }
        let (mut shard, mut store) = self.world.start()?;
        self.model = self.committed.clone();
        self.model.retain(|_, row| row.2 > self.time);
        let mut announced = self.announced.clone();
        for _ in 0..self.random.usize(1..12) {
            for _ in 0..self.random.usize(..150) {
                self.operate(&mut store)?;
            }
            shard.expire()?;
            self.listen(&mut store)?;
            self.world.wait(secs(self.random.u64(..20)));
            self.world.commit(&mut shard)?;
            (self.committed, announced) = (self.model.clone(), self.announced.clone());
            assert!(self.model.iter().all(|(key, row)| announced.get(key) == Some(&row.0)));
        }
        if self.random.bool() {
            assert_eq!(all(store.iter()), self.entries(|_| true));
        }
        for _ in 0..self.random.usize(..2) * 40 {
            self.operate(&mut store)?;
        }
        self.announced = announced;
        if self.random.bool() {
            flush(&mut shard)?;
        }
        self.world.wait(secs(60));
        shard.maintain(self.world.now)?;
        if self.random.bool() { shard.close(self.world.now) } else { Ok(()) }
    }
}

/// `restart` gives the disk of the next process.
fn check(seed: u64, in_memory: bool, mut restart: impl FnMut(&mut Rng, usize) -> Disk) {
    println!("seed {seed}");
    let mut random = Rng::with_seed(seed);
    let memory = [1, 20_000, 100_000, ROOMY][seed as usize % 4];
    let mut world = World::on(restart(&mut random, memory));
    world.spec.in_memory = in_memory;
    world.spec.ttl = (random.u8(..3) == 0).then(|| crate::time::millis(TTL as u64));
    let (keys, model, committed, announced) =
        ([20, 500][random.usize(..2)], Model::new(), Model::new(), BTreeMap::new());
    let mut history = History { world, random, keys, model, committed, announced, time: 0 };
    for _ in 0..6 {
        history.live().unwrap();
        if history.random.bool() {
            // The last process must let go of its folder first.
            history.world.disk = World::simulated(0).disk;
            history.world.disk = Arc::new(restart(&mut history.random, memory));
        }
    }
}

#[test]
fn a_store_on_a_disk_that_forgets_writes_behaves_like_a_sorted_map() {
    for seed in 0..24 {
        let drive = SimulatedDrive::default();
        check(seed, false, |random, memory| {
            if random.u8(..4) == 0 {
                drive.wipe()
            } else {
                drive.crash()
            }
            Disk::simulated(drive.clone(), "process", memory)
        });
    }
}

#[test]
fn a_store_in_memory_behaves_like_a_sorted_map() {
    for seed in 100..106 {
        check(seed, true, |_, memory| Disk::simulated(SimulatedDrive::default(), "process", memory));
    }
}

#[cfg(feature = "rocksdb")]
#[test]
fn a_store_on_rocksdb_behaves_like_a_sorted_map() {
    for seed in 200..204 {
        let folder = tempfile::tempdir().unwrap();
        check(seed, false, |_, memory| files::disk(folder.path(), memory).unwrap());
    }
}
