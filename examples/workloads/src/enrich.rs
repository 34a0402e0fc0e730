//! Adds its customer's name and tier to each order.

use streams_core::prelude::*;

use crate::order::Order;

#[message(json)]
#[derive(Clone)]
struct Customer {
    name: String,
    tier: String,
    city: String,
}

#[message(json)]
#[serde(rename_all = "camelCase")]
struct Enriched {
    order_number: String,
    name: String,
    tier: String,
    total: i64,
}

#[topology(application_id = "enrich")]
pub struct App {
    #[topic("{application.id}.in")]
    orders: Input<String, Order>,
    #[topic("{application.id}.side")]
    customers: Input<String, Option<Customer>>,
    #[topic("{application.id}.out")]
    enriched: Output<String, Enriched>,
}

impl Topology for App {
    fn build(self) -> Result<()> {
        self.orders.stream().join("customer", &self.customers.table(), enrich).to(self.enriched);
        Ok(())
    }
}

fn enrich(order: Order, customer: &Customer) -> Enriched {
    Enriched {
        order_number: order.order_number,
        name: customer.name.clone(),
        tier: customer.tier.clone(),
        total: order.price * order.quantity,
    }
}
