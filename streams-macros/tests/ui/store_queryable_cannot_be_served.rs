use streams_core::prelude::*;

#[state_store(name = "visits", queryable)]
struct Visits(streams_core::SessionStore<String, i64>);

fn main() {}
