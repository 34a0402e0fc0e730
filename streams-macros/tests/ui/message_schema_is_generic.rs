use streams_core::prelude::*;

#[message(avro)]
struct Batch<T>(Vec<T>);

fn main() {}
