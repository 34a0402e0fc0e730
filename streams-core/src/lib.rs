//! Exactly-once stream processing for Apache Kafka.
//!
//! Annotate structs with [`macro@topology`], [`macro@processor`], [`macro@value_mapper`], [`macro@state_store`]
//! and [`macro@message`], connect them with [`Stream`]'s operators, and run the result as an ordinary binary.
//! [`TestDriver`] runs it without a broker. Most programs need only `use streams_core::prelude::*`.

#![warn(missing_docs)]

mod admin;
mod app;
mod broker;
mod cli;
mod cluster;
pub mod codec;
mod component;
mod config;
mod deploy;
mod dsl;
mod error;
mod executor;
mod http;
mod metrics;
mod pipeline;
mod query;
mod record;
mod registry;
mod runtime;
#[cfg(test)]
mod simulation;
mod store;
mod task;
mod testing;
mod time;
mod topology;
mod worker;

// Generated code says `::streams_core`, in this crate too.
extern crate self as streams_core;

pub use streams_macros::*;

pub use crate::app::{Streams, Topology};
pub use crate::codec::{WindowStart, Windowed};
pub use crate::component::{AsyncProcessor, Batch, Emitter, EmitterTypes, Identity};
pub use crate::component::{Context, NoTimer, NoWatermark, Output, Processor, Types, ValueMapper, ValueTypes};
pub use crate::component::{Event, Listener, Restore, State};
pub use crate::component::{Source, SourceTypes};
pub use crate::config::{Config, Token, TokenSource};
pub use crate::dsl::wiring::{StateStore, StoreOf, Topic};
pub use crate::dsl::{
    Component, Either, Emit, EventTime, GlobalStore, GlobalTable, Grouped, GroupedTable, Input, JavaState, JoinWindow,
    Materialized, MaterializedWindows, NeedsGrace, ResetTo, Sample, Sessions, Stream, StreamJoin, Summable, Supplier,
    Table, TableStore, WindowResult, WindowedGroup, WindowedTable, Windowing, Windows,
};
pub use crate::error::{Error, Result, StreamsError};
pub use crate::metrics::Counter;
pub use crate::pipeline::Pipelines;
pub use crate::query::{GlobalQuery, KeyValueState, Query, SessionState, VersionedState, WindowState};
pub use crate::record::{Header, Headers, Origin, Record};
pub use crate::store::{KeyValueStore, Lookup, Prefix, Scan, Session, SessionStore, VersionedStore, WindowStore};
pub use crate::testing::TestDriver;
pub use crate::time::{Clock, Timestamp, millis, secs};
pub use crate::topology::Shared;

/// What nearly every application needs.
pub mod prelude {
    pub use std::process::ExitCode;

    pub use streams_macros::*;
    pub use tracing::{debug, error, info, trace, warn};

    pub use crate::codec::{Data, Json, Key};
    pub use crate::component::Source;
    pub use crate::pipeline::Pipelines;
    pub use crate::{AsyncProcessor, Batch, Emitter, Identity};
    pub use crate::{
        Clock, Config, Context, Counter, Either, Error, GlobalStore, Input, JoinWindow, KeyValueStore, Output,
        Processor, Record, Result, SessionStore, Sessions, Stream, Streams, Table, TestDriver, Timestamp, Topology,
        ValueMapper, VersionedStore, WindowStart, WindowStore, Windowed, Windows, millis, secs,
    };
}

/// What generated code uses. It can change in any release.
#[doc(hidden)]
pub mod __private {
    pub use inventory;
    #[cfg(feature = "protobuf")]
    pub use prost;
    pub use serde;
    #[cfg(feature = "avro")]
    pub use serde_bytes;

    pub use crate::codec::definition::{Definition, Field, HasSchema, Named, Outline, Outlined, Source, default_value};
    pub use crate::codec::framing::Language;
    pub use crate::component::{Described, Timer};
    pub use crate::dsl::wiring::{self, *};
    pub use crate::pipeline::{Registration, SettingInfo, Wiring};
    pub use crate::query::Queryable;
    pub use crate::testing::example;
    pub use crate::topology::Assembly;
}
