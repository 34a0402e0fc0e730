use streams_core::prelude::*;

#[message]
struct Order {
    id: u64,
}

fn topic(_: Output<String, Order>) -> impl Sized {
    <Order as streams_core::codec::Message>::FORMAT
}

fn main() {}
