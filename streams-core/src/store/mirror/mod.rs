//! A shard's committed state, in a form that any thread can read while its worker goes on.
//!
//! The disk holds the state at the last checkpoint. Each commit since has added a sorted run of the rows that it
//! logged, which were encoded anyway. Runs of like size are merged, so there are few, and a checkpoint drops them all.

mod read;
mod run;

use std::mem;
use std::sync::Arc;

use tokio::sync::watch;

pub(crate) use self::read::Reflection;
use self::run::{Batch, Run};
use super::loan::Loan;
use super::row::Row;
use crate::time::Timestamp;

/// How far a shard's state can be trusted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Standing {
    /// Its task is running, so nothing newer has been committed.
    Current,
    /// It is committed, but may be behind.
    Stale,
}

/// The state at one commit.
#[derive(Clone, Default)]
struct View {
    /// `None` once the shard has closed.
    standing: Option<Standing>,
    /// The oldest first.
    runs: Vec<Arc<Run>>,
    disk: Option<Loan>,
    /// How many checkpoints have begun. After the next, the disk may be newer than these runs.
    checkpoints: u64,
    stream_time: Timestamp,
    /// The rows of a commit whose outcome the broker may know, but the worker does not yet.
    in_doubt: Option<Arc<Run>>,
}

/// The worker's end.
pub(super) struct Mirror {
    view: watch::Sender<Arc<View>>,
    batch: Batch,
    /// Flushed, and not yet committed.
    flushed: Option<Arc<Run>>,
}

impl Mirror {
    /// It shows nothing before [`Self::set_standing`].
    pub fn over(disk: Option<Loan>) -> Self {
        let view = watch::Sender::new(Arc::new(View { disk, ..View::default() }));
        Self { view, batch: Batch::default(), flushed: None }
    }

    pub fn reflection(&self) -> Reflection {
        Reflection(self.view.subscribe())
    }

    pub fn standing(&self) -> Option<Standing> {
        self.view.borrow().standing
    }

    pub fn set_standing(&self, standing: Standing) {
        self.edit(|view| view.standing = Some(standing));
    }

    /// The bytes in use.
    pub fn size(&self) -> usize {
        self.view.borrow().runs.iter().map(|run| run.size()).sum()
    }

    /// Takes a row that is going to the changelog, or has come from it.
    #[inline]
    pub fn note(&mut self, key: &[u8], row: &Row<&[u8]>) {
        self.batch.push(key, row);
    }

    /// Sorts the rows noted for one commit.
    pub fn seal(&mut self) {
        if !self.batch.is_empty() {
            self.flushed = Some(Arc::new(mem::take(&mut self.batch).into_run()));
        }
    }

    /// The broker is about to be asked to commit.
    pub fn doubt(&self) {
        self.edit(|view| view.in_doubt.clone_from(&self.flushed));
    }

    /// Everything noted is committed.
    pub fn publish(&mut self, stream_time: Timestamp) {
        self.seal();
        let flushed = self.flushed.take();
        self.edit(|view| {
            view.runs.extend(flushed);
            (view.stream_time, view.in_doubt) = (stream_time, None);
        });
    }

    /// Leaves each run over twice as large as the next.
    pub fn merge_runs(&self) {
        let (mut runs, has_disk) = {
            let view = self.view.borrow();
            (view.runs.clone(), view.disk.is_some())
        };
        while let [earlier @ .., older, newer] = &runs[..]
            && older.size() <= 2 * newer.size()
        {
            let merged = Arc::new(older.under(newer, has_disk || !earlier.is_empty()));
            runs.splice(runs.len() - 2.., [merged]);
            self.edit(|view| view.runs.clone_from(&runs));
        }
    }

    pub fn begin_checkpoint(&self) {
        self.edit(|view| view.checkpoints += 1);
    }

    /// The disk has everything.
    pub fn end_checkpoint(&self, disk: Option<Loan>) {
        self.edit(|view| (view.runs, view.disk) = (Vec::new(), disk));
    }

    fn edit(&self, change: impl FnOnce(&mut View)) {
        let mut view = View::clone(&self.view.borrow());
        change(&mut view);
        // The old runs are freed outside the lock.
        drop(self.view.send_replace(Arc::new(view)));
    }
}

impl Drop for Mirror {
    fn drop(&mut self) {
        self.view.send_replace(Arc::default());
    }
}
