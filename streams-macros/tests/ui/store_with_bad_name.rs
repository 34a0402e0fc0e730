use streams_core::prelude::*;

#[state_store(name = "my counts")]
struct Counts(KeyValueStore<String, i64>);

fn main() {}
