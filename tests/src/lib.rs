//! The harness of the end-to-end tests: a real broker on one side, and applications as child processes on the other.
//!
//! It reaches the broker through the plain `rdkafka` crate, and shares no code with what it tests.

mod broker;
mod browser;
mod cluster;
mod http;
mod pipeline;
mod postgres;
mod process;
mod reader;
mod registry;
mod scenario;
mod token;

use std::time::{Duration, Instant};

pub use crate::broker::{PrivateBroker, java_program, kafka_script};
pub use crate::browser::Browser;
pub use crate::cluster::Cluster;
pub use crate::http::Http;
pub use crate::pipeline::{component, pipeline, pipeline_file};
pub use crate::postgres::Postgres;
pub use crate::process::{Launch, Process, Signal, succeed};
pub use crate::reader::{Reader, Received};
pub use crate::registry::PrivateRegistry;
pub use crate::scenario::{OpenTransaction, Scenario, Sent};
pub use crate::token::unsigned_token;

/// How long any one condition may take, on a loaded machine.
pub const PATIENCE: Duration = Duration::from_secs(90);

/// Calls `check` until it returns a value.
#[track_caller]
pub fn wait_for<T>(what: &str, mut check: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + PATIENCE;
    loop {
        if let Some(value) = check() {
            return value;
        }
        assert!(Instant::now() < deadline, "timed out waiting for {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Calls `check` until it holds.
#[track_caller]
pub fn wait_until(what: &str, mut check: impl FnMut() -> bool) {
    wait_for(what, || check().then_some(()));
}
