//! What an operator does to an application's part of the cluster while it is not running there.

mod access;
mod check;
mod inventory;
mod reset;

pub(crate) use self::access::access_rules;
pub(crate) use self::check::{check, create};
pub(crate) use self::inventory::Inventory;
pub(crate) use self::reset::{Replay, Reset};
