//! Operators that keep nothing between records. All of them pass on each record's timestamp and headers.

mod branch;
mod filter;
mod flat_map;
mod map;
mod merge;
mod peek;
