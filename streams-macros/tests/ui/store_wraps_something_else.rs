use streams_core::prelude::*;

#[state_store(name = "counts")]
struct Counts(Vec<i64>);

fn main() {}
