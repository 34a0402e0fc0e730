//! Topologies under the test driver.

mod aggregates;
mod control;
mod dead_letters;
mod fields;
mod joins;
mod limits;
mod lookups;
mod macros;
mod partitioners;
mod placement;
mod queries;
mod query_kinds;
mod sources;
mod stateless;
mod store_codecs;
mod sweeps;
mod tables;
mod tasks;
mod time;
