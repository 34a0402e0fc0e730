//! The ways in which a task's work can fail, by what its worker must do.

use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::broker::BrokerError;
use crate::error::{Error, Result};

#[derive(Debug)]
pub(crate) enum Fault {
    /// Nothing more can commit. Drop the tasks and the writer, and reopen them from what is committed.
    Recover(String),
    /// A bad record has left no trace, so the work before it can commit; then stop.
    Unreadable(Error),
    /// Abort and stop; or, for a transient error, recover.
    Fatal(Error),
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Fatal(error)
    }
}

impl From<BrokerError> for Fault {
    fn from(error: BrokerError) -> Self {
        match error {
            BrokerError::Fatal(_) => Self::Fatal(error.into()),
            // A task that has moved away finds its input purged. Reopening tells that from a real gap.
            BrokerError::OutOfRange | BrokerError::Unavailable(_) | BrokerError::Aborted(_) => {
                Self::Recover(error.to_string())
            }
        }
    }
}

/// Turns a panic into an error. Whatever `work` was changing must be dropped afterwards.
pub(crate) fn catch_panic<T>(work: impl FnOnce() -> T) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).map_err(Error::from_panic)
}
