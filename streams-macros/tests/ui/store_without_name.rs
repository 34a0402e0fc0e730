use streams_core::prelude::*;

#[state_store(in_memory)]
struct Counts(KeyValueStore<String, i64>);

fn main() {}
