//! Membership, the plan and the assignors.

mod link;

pub(crate) use self::link::{Assignment, Layout, Notice, Order, Warmth};
