//! Streams and their operators, and the wiring that the macros call.

mod apply;
mod input;
mod repartition;
mod sink;
mod stateless;
mod stream;
pub mod wiring;

pub use self::apply::{Component, Supplier};
pub use self::input::Input;
pub use self::stream::Stream;
pub(crate) use self::stream::{GraphRef, Placement};
