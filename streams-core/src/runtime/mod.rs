//! Steps the state machines: on threads against the clock, or all on one thread in virtual time.

mod desk;
mod local;
mod pause;
mod prepare;
mod process;
mod restoring;
mod sources;
mod tap;
mod threads;
mod watchdog;

pub(crate) use self::desk::{Desk, View};
pub(crate) use self::local::Local;
pub(crate) use self::process::Process;
pub(crate) use self::sources::{Delivery, LocalSources, TopicWriter};
pub(crate) use self::tap::Written;
pub(crate) use self::threads::start;
pub(crate) use crate::component::State;
