//! What generated code calls. The macros write only glue, and the behaviour is here.

mod declare;
mod fields;
mod mapper;
mod processor;
mod stores;

pub use self::declare::{Declare, Metric, Recipe};
pub use self::fields::{Declaration, Fields, Port, Topic};
pub use self::mapper::mapper;
pub use self::processor::{by_key, key_keeping_processor, processor};
pub use self::stores::{StateStore, StoreField, StoreKind, StoreOf, StoreOptions};
