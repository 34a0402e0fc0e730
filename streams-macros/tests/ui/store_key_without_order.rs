use streams_core::prelude::*;

#[state_store(name = "counts")]
struct Counts(KeyValueStore<f64, i64>);

fn main() {}
