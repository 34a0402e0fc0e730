//! The graph of an application: its names, its checks and its description.

mod shape;

pub(crate) use self::shape::*;
