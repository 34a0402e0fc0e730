use streams_core::prelude::*;

use streams_core::__private::serde::{Deserialize, Serialize};

#[message(json)]
#[derive(Clone, Serialize, Deserialize)]
struct Order {
    id: u64,
}

fn topic(_: Output<String, Order>) -> impl Sized {
    <Order as streams_core::codec::Message>::FORMAT
}

fn main() {}
