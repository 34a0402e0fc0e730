use streams_core::prelude::*;

#[processor(input = (String, i64), output = (String, i64), concurrency = 4)]
struct Fetch;

fn main() {}
