//! Topologies under the test driver.

mod aggregates;
mod stateless;
mod sweeps;
mod tasks;
