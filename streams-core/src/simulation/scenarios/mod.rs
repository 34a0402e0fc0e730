//! One topology to a file. To add one, implement `Scenario`, and call `simulate` from a test.

mod at_least_once;
pub(super) mod balances;
mod dead_letters;
mod finatra;
mod hooks;
mod lookups;
mod outside;
pub(super) mod regrouping;
mod table_joins;
mod tables;
pub(super) mod ticks;
mod transfers;
mod waiting;
mod windows;
