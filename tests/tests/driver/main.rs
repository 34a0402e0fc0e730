//! Topologies under the test driver.

mod aggregates;
mod dead_letters;
mod fields;
mod macros;
mod stateless;
mod sweeps;
mod tasks;
mod time;
