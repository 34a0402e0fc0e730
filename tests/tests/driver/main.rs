//! Topologies under the test driver.

mod aggregates;
mod fields;
mod macros;
mod stateless;
mod sweeps;
mod tasks;
