use streams_core::prelude::*;

#[emitter(input = (String, i64))]
struct Save;

fn main() {}
