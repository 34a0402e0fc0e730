use streams_core::prelude::*;

#[state_store(name = "counts", ttl = 60)]
struct Counts(KeyValueStore<String, i64>);

fn main() {}
