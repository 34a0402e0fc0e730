use streams_core::prelude::*;

#[message(json, avro)]
struct Order;

fn main() {}
