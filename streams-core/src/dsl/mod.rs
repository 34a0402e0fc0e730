//! Streams and their operators, and the wiring that the macros call.

mod aggregate;
mod align;
mod apply;
mod delay;
mod input;
mod input_options;
mod input_time;
mod java_state;
mod join;
mod materialized;
mod null_key;
mod placement;
mod repartition;
mod sample;
mod sink;
mod stateless;
mod stream;
mod stream_join;
mod suppress;
mod table;
mod timed;
mod window;
#[allow(missing_docs, reason = "only generated code calls it")]
pub mod wiring;

pub use self::aggregate::{Either, Grouped, Summable};
pub use self::apply::{Component, Supplier};
pub use self::input::Input;
pub use self::input_options::ResetTo;
pub use self::input_time::EventTime;
pub use self::java_state::JavaState;
pub use self::materialized::Materialized;
pub(crate) use self::placement::Placement;
pub use self::sample::Sample;
pub(crate) use self::stream::GraphRef;
pub use self::stream::Stream;
pub use self::stream_join::{JoinWindow, StreamJoin};
pub(crate) use self::table::Published;
pub use self::table::{GlobalStore, GlobalTable, GroupedTable, Table, TableStore};
pub use self::window::{
    Emit, MaterializedWindows, NeedsGrace, Sessions, WindowResult, WindowedGroup, WindowedTable, Windowing, Windows,
};
