//! Exactly-once stream processing for Apache Kafka.

mod broker;
mod cluster;
pub mod codec;
mod config;
mod error;
mod record;
mod store;
mod time;
mod topology;

pub use crate::config::Config;
pub use crate::error::{Error, Result, StreamsError};
pub use crate::record::{Header, Headers, Origin, Record};
pub use crate::store::{KeyValueStore, Lookup, Prefix, Scan};
pub use crate::time::{Clock, Timestamp, millis, secs};
