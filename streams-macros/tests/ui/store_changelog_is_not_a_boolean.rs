use streams_core::prelude::*;

#[state_store(name = "counts", changelog = "off")]
struct Counts(KeyValueStore<String, i64>);

fn main() {}
