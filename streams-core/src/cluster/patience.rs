//! Waiting for the cluster before anything runs. The embedded broker answers at once, so it never waits.

use std::sync::Arc;
use std::task::{Wake, Waker};
use std::thread::{self, Thread};
use std::time::Duration;

use crate::broker::{BrokerError, BrokerResult};
use crate::error::Result;

const PAUSE: Duration = Duration::from_millis(20);
const ATTEMPTS: u32 = 1500;
/// A refusal may have taken a call's whole deadline, so it counts for more than an answer of "not yet".
const COST_OF_REFUSAL: u32 = 50;

/// Repeats `attempt` until it has an answer.
pub(crate) fn until<T>(goal: &str, mut attempt: impl FnMut() -> BrokerResult<Option<T>>) -> Result<T> {
    let mut spent = 0;
    loop {
        let (cost, reason) = match attempt() {
            Ok(Some(answer)) => return Ok(answer),
            Ok(None) => (1, "the cluster took too long".to_owned()),
            Err(BrokerError::Fatal(reason)) => (ATTEMPTS, reason),
            Err(error) => (COST_OF_REFUSAL, error.to_string()),
        };
        spent += cost;
        if spent >= ATTEMPTS {
            return Err(format!("could not {goal}: {reason}").into());
        }
        // Quick refusals, as from a coordinator that is loading, get about 25 s in all.
        thread::park_timeout(PAUSE * cost.min(10 + spent / 25));
    }
}

/// Wakes the calling thread.
pub(crate) fn unparker() -> Waker {
    struct Unpark(Thread);

    impl Wake for Unpark {
        fn wake(self: Arc<Self>) {
            self.0.unpark();
        }

        fn wake_by_ref(self: &Arc<Self>) {
            self.0.unpark();
        }
    }

    Arc::new(Unpark(thread::current())).into()
}
