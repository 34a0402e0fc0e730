use streams_core::prelude::*;

use streams_core::codec::Java;

struct Order {
    id: u64,
}

#[topology(application_id = "app")]
struct App {
    #[topic("orders", value = Java)]
    orders: Input<String, Option<Order>>,
}

impl Topology for App {
    fn build(self) -> Result<()> {
        Ok(())
    }
}

fn main() {}
