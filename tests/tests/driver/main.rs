//! Topologies under the test driver.

mod aggregates;
mod async_calls;
mod connect;
mod control;
mod dead_letters;
mod emitters;
mod feeding;
mod fields;
mod joins;
mod limits;
mod lookups;
mod macros;
mod partitioners;
mod pipelines;
mod placement;
mod queries;
mod query_kinds;
mod schemas;
mod sources;
mod stateless;
mod store_codecs;
mod sweeps;
mod tables;
mod tasks;
mod time;
