//! Reading stores from outside their tasks.
//!
//! A query becomes a search for encoded keys. The caller's own thread reads a page of committed entries from the
//! mirror of each partition, and merges them.

mod global;
mod handle;
mod json;
mod sessions;
mod target;
mod versions;
mod windows;

pub use self::global::GlobalQuery;
pub use self::handle::{KeyValueState, Query};
pub use self::json::Queryable;
pub use self::sessions::SessionState;
pub(crate) use self::target::{Target, running_view};
pub use self::versions::VersionedState;
pub use self::windows::WindowState;
