use streams_core::prelude::*;

#[value_mapper(input = String, output = usize)]
struct Length;

fn main() {}
