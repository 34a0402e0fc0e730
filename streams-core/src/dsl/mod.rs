//! Streams and their operators, and the wiring that the macros call.

mod aggregate;
mod align;
mod apply;
mod input;
mod input_time;
mod join;
mod materialized;
mod placement;
mod repartition;
mod sink;
mod stateless;
mod stream;
mod table;
pub mod wiring;

pub use self::aggregate::{Either, Grouped};
pub use self::apply::{Component, Supplier};
pub use self::input::Input;
pub use self::input_time::EventTime;
pub use self::materialized::Materialized;
pub(crate) use self::placement::Placement;
pub(crate) use self::stream::GraphRef;
pub use self::stream::Stream;
pub use self::table::{GlobalTable, GroupedTable, Table, TableStore};
