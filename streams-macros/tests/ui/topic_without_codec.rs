use streams_core::prelude::*;

struct Order {
    id: u64,
}

#[topology(application_id = "app")]
struct App {
    #[topic("orders")]
    orders: Input<String, Option<Order>>,
}

impl Topology for App {
    fn build(self) -> Result<()> {
        Ok(())
    }
}

fn main() {}
