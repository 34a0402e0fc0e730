//! Topologies under the test driver.

mod aggregates;
mod dead_letters;
mod fields;
mod joins;
mod limits;
mod macros;
mod placement;
mod queries;
mod query_kinds;
mod stateless;
mod store_codecs;
mod sweeps;
mod tables;
mod tasks;
mod time;
