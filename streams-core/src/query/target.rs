//! One store under one plan: which partitions a query needs, who has them, and reading those that are here.

use std::sync::Arc;

use crate::cluster::{Directory, Seat};
use crate::error::StreamsError;
use crate::record::{TaskId, partition_for};
use crate::runtime::{Desk, State, View};
use crate::store::{Page, Search};
use crate::topology::StoreId;

#[derive(Clone)]
pub(crate) struct Target {
    desk: Arc<Desk>,
    pub directory: Arc<Directory>,
    store: StoreId,
    subtopology: usize,
    /// Whether its plan has ended, or could end unnoticed: an instance that is stopping no longer hears its group.
    is_leaving: bool,
}

impl Target {
    pub fn new(desk: &Arc<Desk>, store: StoreId) -> Result<Self, StreamsError> {
        let (view, shape) = (running_view(desk)?, &desk.blueprint().shape);
        let subtopology = shape.subtopologies.iter().position(|part| part.stores.contains(&store));
        let subtopology = subtopology.ok_or_else(|| refusal(format!("no task has `{}`", shape.store(store).name)))?;
        // A plan leaves out a sub-topology that clashes with that of a more widely deployed build.
        let directory = view.directory.filter(|it| !it.tasks[subtopology].is_empty()).ok_or(StreamsError::Restoring)?;
        let is_leaving = matches!(view.state, State::Rebalancing | State::Stopping);
        Ok(Self { desk: desk.clone(), directory, store, subtopology, is_leaving })
    }

    pub fn all_partitions(&self) -> Vec<i32> {
        (0..self.width()).collect()
    }

    /// The partition of records whose keys have these bytes.
    pub fn partition_of(&self, placing: &[u8]) -> i32 {
        partition_for(placing, self.width())
    }

    pub fn check_partition(&self, partition: i32) -> Result<i32, StreamsError> {
        match (0..self.width()).contains(&partition) {
            true => Ok(partition),
            false => Err(refusal(format!("the store has partitions 0 to {}, and no {partition}", self.width() - 1))),
        }
    }

    pub fn seat(&self, partition: i32) -> &Seat {
        self.directory.seat(self.task(partition))
    }

    /// The instances that may answer for a partition, the cheapest first.
    pub fn holders(&self, partition: i32, stale: bool) -> Vec<usize> {
        let seat = self.seat(partition);
        let mut holders = Vec::from_iter(seat.active.iter().chain(seat.standbys.iter().filter(|_| stale)).copied());
        holders.sort_by_key(|&holder| holder != self.directory.me);
        holders
    }

    /// Why this instance cannot answer for a partition.
    pub fn elsewhere(&self, partition: i32) -> StreamsError {
        let (seat, name) = (self.seat(partition), |&index: &usize| self.directory.instances[index].to_string());
        match &seat.active {
            Some(owner) => {
                StreamsError::NotLocal { owner: name(owner), standbys: seat.standbys.iter().map(name).collect() }
            }
            None => StreamsError::Restoring,
        }
    }

    /// Searches partitions that this instance holds.
    pub async fn search(&self, partitions: &[i32], search: &Search, stale: bool) -> Result<Page, StreamsError> {
        let worker_of = |&partition: &i32| {
            let task = self.task(self.check_partition(partition)?);
            let is_here = self.holders(partition, stale).contains(&self.directory.me);
            self.directory.workers.get(&task).filter(|_| is_here).copied().ok_or_else(|| self.elsewhere(partition))
        };
        let workers = partitions.iter().map(worker_of).collect::<Result<Vec<_>, _>>()?;
        // A worker that is in a long step has not yet heard that its plan has ended.
        if self.is_leaving && !stale {
            return Err(StreamsError::Restoring);
        }
        let searching = async {
            let mut page = Page::default();
            for (&partition, worker) in partitions.iter().zip(workers) {
                let mirror = self.desk.blueprint().showcase.find(worker, self.store, partition).await;
                mirror.ok_or(StreamsError::Restoring)?.search(search, partition, stale, &mut page).await?;
            }
            Ok(page)
        };
        tokio::select! {
            biased;
            page = searching => page,
            _ = self.desk.stopped() => Err(stopped()),
        }
    }

    fn width(&self) -> i32 {
        self.directory.tasks[self.subtopology].len() as i32
    }

    fn task(&self, partition: i32) -> TaskId {
        TaskId { subtopology: self.subtopology, partition }
    }
}

pub(crate) fn running_view(desk: &Desk) -> Result<View, StreamsError> {
    Some(desk.view()).filter(|view| !matches!(view.state, State::Stopped | State::Failed)).ok_or_else(stopped)
}

pub(super) fn refusal(why: String) -> StreamsError {
    StreamsError::Query(why.into())
}

fn stopped() -> StreamsError {
    StreamsError::Failed("the application has stopped".into())
}
