//! What a process's coordinator and its workers tell each other.

use std::sync::Arc;

use super::patterns::Matched;
use crate::broker::Membership;
use crate::error::Result;
use crate::record::TaskId;
use crate::store::ChangelogInfo;

/// The topology's topics as they are in the cluster.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Layout {
    /// By `TopicId`; zero for a declared topic that nothing reads or writes.
    pub partitions: Vec<i32>,
    pub matched: Matched,
    /// By `StoreId`; `None` for an unlogged store.
    pub changelogs: Vec<Option<ChangelogInfo>>,
}

/// One worker's share of a plan.
#[derive(Clone, Debug)]
pub(crate) struct Assignment {
    pub member: Membership,
    pub layout: Arc<Layout>,
    pub active: Vec<TaskId>,
    /// Tasks whose changelogs it follows: standbys, and those warming up for a move.
    pub standby: Vec<TaskId>,
}

#[derive(Debug)]
pub(crate) enum Order {
    /// Commit, or abort if the generation was `lost`; keep the tasks' memory, and answer [`Notice::Held`].
    Hold { lost: bool },
    /// Only to a worker that is holding, as a new one is.
    Run(Assignment),
    /// Commit, close every task, and answer [`Notice::Ended`].
    Stop,
}

/// How much of a task's state a worker has open.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Warmth {
    pub task: TaskId,
    /// Whether the worker was its active owner.
    pub active: bool,
    /// The sum, over its logged stores, of the changelog offsets reached.
    pub offsets: i64,
}

#[derive(Debug)]
pub(crate) enum Notice {
    /// The worker will commit nothing more until its next [`Order::Run`].
    Held { worker: usize, tasks: Vec<Warmth> },
    /// A standby has reached the end of its changelogs, for the first time in this generation.
    Warm { generation: i32, task: TaskId },
    /// The worker has stopped, as ordered or by a fatal error.
    Ended { worker: usize, result: Result<()> },
}
