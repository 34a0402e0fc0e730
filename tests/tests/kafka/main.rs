//! Applications as real processes, on a real broker. One binary holds them all, since linking is slow.

mod async_calls;
mod bad_input;
mod commands;
mod compression;
mod delivery;
mod hosted;
mod instances;
mod joins;
mod migration;
mod operations;
mod payments;
mod pipelines;
mod pr_ratio;
mod queries;
mod records;
mod recovery;
mod redeploys;
mod schemas;
mod security;
mod state;
mod tally;
mod time;
mod visits;
mod word_count;
