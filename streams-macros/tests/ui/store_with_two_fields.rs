use streams_core::prelude::*;

#[state_store(name = "counts")]
struct Counts(KeyValueStore<String, i64>, u32);

fn main() {}
