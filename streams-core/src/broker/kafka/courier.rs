//! A deadline for a call that ignores its own.
//!
//! When the broker that coordinates the group dies, `rd_kafka_send_offsets_to_transaction` goes on waiting for it
//! until some connection opens or closes (librdkafka#5456, #5511). Nothing can interrupt the call, so another thread
//! makes it, and is left behind if need be.

use std::sync::mpsc::{Sender, channel, sync_channel};
use std::time::Duration;

use super::errors::Failure;
use crate::broker::{BrokerError, BrokerResult};

/// Its thread ends once it has been dropped and its last call has returned.
pub(super) struct Courier(Sender<Box<dyn FnOnce() + Send>>);

impl Courier {
    pub fn start() -> BrokerResult<Self> {
        let (sender, calls) = channel::<Box<dyn FnOnce() + Send>>();
        let thread = std::thread::Builder::new().name("kafka-offsets".to_owned());
        match thread.spawn(move || calls.into_iter().for_each(|call| call())) {
            Ok(_) => Ok(Self(sender)),
            Err(error) => Err(BrokerError::Fatal(format!("could not start a thread: {error}"))),
        }
    }

    pub fn call(
        &self,
        timeout: Duration,
        call: impl FnOnce() -> Result<(), Failure> + Send + 'static,
    ) -> Result<(), Failure> {
        let (reply, answer) = sync_channel(1);
        self.0.send(Box::new(move || drop(reply.send(call())))).ok();
        answer.recv_timeout(timeout).unwrap_or_else(|_| Err(Failure::timed_out()))
    }
}
