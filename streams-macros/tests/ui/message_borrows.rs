use streams_core::prelude::*;

#[message(json)]
struct Order<'a> {
    item: &'a str,
}

fn main() {}
