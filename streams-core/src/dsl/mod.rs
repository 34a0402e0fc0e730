//! Streams and their operators, and the wiring that the macros call.

mod aggregate;
mod apply;
mod input;
mod input_time;
mod materialized;
mod repartition;
mod sink;
mod stateless;
mod stream;
mod table;
pub mod wiring;

pub use self::aggregate::Grouped;
pub use self::apply::{Component, Supplier};
pub use self::input::Input;
pub use self::input_time::EventTime;
pub use self::materialized::Materialized;
pub use self::stream::Stream;
pub(crate) use self::stream::{GraphRef, Placement};
pub use self::table::Table;
