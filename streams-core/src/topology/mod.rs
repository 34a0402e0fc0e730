//! The graph of an application: its names, its checks and its description.

mod assembly;
mod contents;
mod describe;
mod detour;
mod edge;
mod errand;
mod feeder;
mod global;
mod graph;
mod grid;
mod inputs;
mod legacy;
mod marks;
mod routing;
mod schemas;
mod served;
mod shape;
mod showcase;
mod split;
mod stages;
mod timing;

pub use self::assembly::Assembly;
pub(crate) use self::assembly::{Junction, Lifecycle, Parts, Reader, StoreHandle};
pub(crate) use self::contents::Contents;
pub(crate) use self::describe::Description;
pub(crate) use self::detour::Detour;
pub(crate) use self::edge::{Coming, Edge, Outlet, Push, edge, expectant_edge};
pub(crate) use self::errand::Errand;
pub(crate) use self::feeder::{ByteBatch, ByteSource, Feeder};
pub(crate) use self::global::{GlobalCopy, GlobalWriter};
pub(crate) use self::graph::{Blueprint, Globals, Graph};
pub(crate) use self::grid::WindowGrid;
use self::inputs::Inputs;
pub use self::legacy::Span;
pub(crate) use self::legacy::{
    Bequest, Convert, Converted, Converter, JavaClock, Legacy, WindowAggregate, WindowRules,
};
pub use self::routing::Route;
pub(crate) use self::routing::{Place, Routing};
pub use self::served::Served;
pub(crate) use self::served::{Asked, Plan, Shown, parse_key};
pub(crate) use self::shape::*;
use self::showcase::Showcase;
use self::timing::Timing;

/// What every closure in a topology must be, since all workers share it.
pub trait Shared: Send + Sync + 'static {}
impl<T: Send + Sync + 'static> Shared for T {}
