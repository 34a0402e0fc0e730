//! One request of librdkafka's admin interface, under a deadline.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use c::rd_kafka_admin_op_t as Operation;
use rdkafka::bindings as c;
use rdkafka::error::RDKafkaErrorCode as Code;

use super::client::{Client, Event, Queue};
use super::errors::Failure;
use super::native::{Owned, TextBuffer, c_millis};
use crate::broker::{BrokerError, BrokerResult};
use crate::time::{millis, secs};

pub(super) const REQUEST_TIMEOUT: Duration = secs(5);
/// The most that librdkafka allows.
const LONGEST_TIMEOUT: Duration = secs(3600);
pub(super) const RETRY_PAUSE: Duration = millis(20);

/// The shape of most admin functions. They copy their items.
type Sender<T> = unsafe extern "C" fn(
    *mut c::rd_kafka_t,
    *mut *mut T,
    usize,
    *const c::rd_kafka_AdminOptions_t,
    *mut c::rd_kafka_queue_t,
);

pub(super) struct Request {
    pub client: *mut c::rd_kafka_t,
    pub options: Owned<c::rd_kafka_AdminOptions_t>,
    pub answers: Queue,
    owner: Arc<Client>,
}

impl Request {
    pub fn new(client: &Arc<Client>, operation: Operation) -> Self {
        // SAFETY: the options are ours to free. The time-out is within the range allowed.
        let options = unsafe {
            let options = c::rd_kafka_AdminOptions_new(client.get(), operation);
            let timeout = c_millis(if asks_coordinator(operation) { LONGEST_TIMEOUT } else { REQUEST_TIMEOUT });
            c::rd_kafka_AdminOptions_set_request_timeout(options, timeout, TextBuffer::new().get(), TextBuffer::LEN);
            Owned::new(options, c::rd_kafka_AdminOptions_destroy)
        };
        Self { client: client.get(), options, answers: Queue::new(client), owner: client.clone() }
    }

    /// # Safety
    /// `function` must be the one for this request's operation.
    pub unsafe fn send<T>(&self, function: Sender<T>, items: &[Owned<T>]) {
        let mut items: Vec<_> = items.iter().map(Owned::get).collect();
        unsafe { function(self.client, items.as_mut_ptr(), items.len(), self.options.get(), self.answers.get()) };
    }

    /// Waits for the answer, which may still hold an error for each thing asked.
    pub fn answer(&self) -> Result<Event<'_>, Failure> {
        let event = self.answers.poll(REQUEST_TIMEOUT + secs(1)).ok_or_else(Failure::timed_out);
        let answer = event.and_then(|event| event.check().map(|()| event));
        let is_timeout = |code| matches!(code, Code::OperationTimedOut | Code::RequestTimedOut | Code::TimedOutQueue);
        if answer.as_ref().is_err_and(|failure| is_timeout(failure.code)) {
            self.owner.stalled.store(true, Ordering::Relaxed);
        }
        answer
    }
}

/// If librdkafka times such a request out, it uses freed memory once the coordinator is back (librdkafka#4605).
/// So only [`Request::answer`] gives up on it, and the client is then replaced.
fn asks_coordinator(operation: Operation) -> bool {
    matches!(
        operation,
        Operation::RD_KAFKA_ADMIN_OP_DESCRIBECONSUMERGROUPS
            | Operation::RD_KAFKA_ADMIN_OP_LISTCONSUMERGROUPOFFSETS
            | Operation::RD_KAFKA_ADMIN_OP_ALTERCONSUMERGROUPOFFSETS
            | Operation::RD_KAFKA_ADMIN_OP_DELETEGROUPS
    )
}

/// Repeats a call while it is unavailable, but starts no attempt once `patience` has passed.
pub(super) fn retry<T>(patience: Duration, mut call: impl FnMut() -> BrokerResult<T>) -> BrokerResult<T> {
    let started = Instant::now();
    loop {
        match call() {
            Err(BrokerError::Unavailable(_)) if started.elapsed() < patience => std::thread::sleep(RETRY_PAUSE),
            result => return result,
        }
    }
}
