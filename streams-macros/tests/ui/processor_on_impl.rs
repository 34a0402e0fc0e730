use streams_core::prelude::*;

struct Echo;

#[processor(input = (String, String), output = (String, String))]
impl Echo {}

fn main() {}
