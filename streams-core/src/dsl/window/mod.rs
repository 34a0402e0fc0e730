//! Aggregating by key and window.

mod book;
mod definition;
mod fixed;
mod folds;
mod group;
mod inherit;
mod plan;
mod results;
mod session;
mod sliding;
mod summary;
mod table;
mod wire;

pub use self::definition::{NeedsGrace, Sessions, Windowing, Windows};
pub use self::group::{MaterializedWindows, WindowedGroup};
pub use self::results::{Emit, WindowResult};
pub use self::table::WindowedTable;
