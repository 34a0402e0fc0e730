//! Where workers put the mirrors of the stores that are queried. Other stores have none, and pay nothing.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::task::Waker;

use tokio::sync::watch;

use super::StoreId;
use crate::metrics::lock;
use crate::store::Reflection;

pub(crate) struct Showcase {
    /// It only grows.
    wanted: Mutex<Vec<StoreId>>,
    /// Its length, which workers read at each step.
    count: AtomicUsize,
    /// By worker.
    shelves: Vec<watch::Sender<Shelf>>,
}

#[derive(Default)]
struct Shelf {
    waker: Option<Waker>,
    /// For this many of the wanted stores, the worker has shown all that it has.
    heeded: usize,
    /// By store and partition.
    mirrors: BTreeMap<(StoreId, i32), Reflection>,
}

impl Showcase {
    pub fn new(workers: usize) -> Self {
        let shelves = (0..workers).map(|_| watch::Sender::default()).collect();
        Self { wanted: Mutex::default(), count: AtomicUsize::new(0), shelves }
    }

    /// Has the store mirrored from now on.
    pub fn want(&self, store: StoreId) {
        let mut wanted = lock(&self.wanted);
        if !wanted.contains(&store) {
            wanted.push(store);
            self.count.store(wanted.len(), Ordering::SeqCst);
            self.shelves.iter().for_each(|shelf| shelf.borrow().waker.iter().for_each(Waker::wake_by_ref));
        }
    }

    /// A wanted store's partition, if the worker has it. It waits only for a mirror that has yet to start.
    pub async fn find(&self, worker: usize, store: StoreId, partition: i32) -> Option<Reflection> {
        let (count, mut shelf) = (self.count.load(Ordering::SeqCst), self.shelves[worker].subscribe());
        let open = |shelf: &Shelf| shelf.mirrors.get(&(store, partition)).filter(|it| it.is_open()).cloned();
        open(&*shelf.wait_for(|shelf| shelf.heeded >= count || open(shelf).is_some()).await.ok()?)
    }
}

/// For workers.
impl Showcase {
    /// `waker` is woken when another store is wanted.
    pub fn attend(&self, worker: usize, waker: Waker) {
        self.shelves[worker].send_replace(Shelf { waker: Some(waker), ..Shelf::default() });
    }

    /// Brings a copy of the list of wanted stores up to date.
    pub fn refresh(&self, wanted: &mut Vec<StoreId>) {
        if self.count.load(Ordering::SeqCst) != wanted.len() {
            wanted.clone_from(&lock(&self.wanted));
        }
    }

    pub fn show(&self, worker: usize, store: StoreId, partition: i32, mirror: Reflection) {
        self.shelves[worker].send_modify(|shelf| drop(shelf.mirrors.insert((store, partition), mirror)));
    }

    pub fn heed(&self, worker: usize, stores: usize) {
        self.shelves[worker].send_if_modified(|shelf| std::mem::replace(&mut shelf.heeded, stores) != stores);
    }
}
