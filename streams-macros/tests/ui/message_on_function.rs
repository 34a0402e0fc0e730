use streams_core::prelude::*;

#[message(json)]
fn order() {}

fn main() {}
