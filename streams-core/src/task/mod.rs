//! One partition of one sub-topology: its state, its inputs and its operators.
//!
//! A task is a [`Replica`] while its state follows the changelogs, and becomes a [`Task`] once it is whole.
//! Nothing here reads a clock or opens a socket.

mod active;
mod errands;
mod fault;
mod herald;
mod inputs;
mod meters;
mod outbox;
mod patience;
mod progress;
mod relay;
mod replica;
mod setback;
mod shelf;
mod start;
mod watermark;

use std::sync::Arc;

pub(crate) use self::active::{Pace, Task};
pub(crate) use self::errands::Errands;
pub(crate) use self::fault::{Fault, catch_panic};
pub(crate) use self::outbox::Transaction;
pub(crate) use self::progress::Progress;
pub(crate) use self::replica::Replica;
pub(crate) use self::start::Claim;
use crate::broker::Broker;
use crate::executor::Executor;
use crate::store::Disk;
use crate::topology::Blueprint;

/// What all tasks of a process share.
#[derive(Clone)]
pub(crate) struct Services {
    pub blueprint: Arc<Blueprint>,
    pub broker: Arc<dyn Broker>,
    pub disk: Arc<Disk>,
    pub executor: Executor,
    /// Makes the checks that are too costly for production.
    pub verify: bool,
}
