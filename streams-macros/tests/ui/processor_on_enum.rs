use streams_core::prelude::*;

#[processor(input = (String, String), output = (String, String))]
enum Echo {
    Loud,
}

fn main() {}
