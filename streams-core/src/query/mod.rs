//! Reading stores from outside their tasks.
//!
//! A query becomes a search for encoded keys. Each worker that has one of its partitions answers with a page of
//! committed entries, and the pages are merged.

mod handle;
mod json;
mod target;
mod windows;

pub use self::handle::{KeyValueState, Query};
pub use self::json::Queryable;
pub(crate) use self::target::Target;
pub use self::windows::WindowState;
