//! What generated code calls. The macros write only glue, and the behaviour is here.

mod concurrent;
mod declare;
mod emitter;
mod field_types;
mod fields;
mod globals;
mod mapper;
mod nulls;
mod outside;
mod processor;
mod running;
mod source;
mod stores;
mod timers;
mod versioned;
mod window_stores;

pub use self::concurrent::{CallLimits, SameKey, async_processor};
pub use self::declare::{Declare, Recipe};
pub use self::emitter::emitter;
pub(crate) use self::emitter::{CLOSING_TIME, guarded};
pub use self::field_types::{Metric, OutputField, Param, Setting, Unmarked};
pub use self::fields::{Declaration, Fields, Port, Topic};
pub use self::globals::GlobalField;
pub use self::mapper::mapper;
pub use self::nulls::{NotAnOption, Nulls};
pub use self::processor::{KeptKey, by_key, key_keeping_processor, processor};
pub(crate) use self::source::feed;
pub use self::stores::{OptionsOf, StateStore, StoreField, StoreKind, StoreOf, StoreOptions};
