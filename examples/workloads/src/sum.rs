//! Totals what each customer has spent.

use streams_core::prelude::*;

use crate::order::Order;

#[state_store(name = "totals", queryable)]
struct Totals(KeyValueStore<String, i64>);

#[topology(application_id = "sum")]
pub struct App {
    #[topic("{application.id}.in")]
    orders: Input<String, Order>,
    #[topic("{application.id}.out")]
    totals: Output<String, i64>,
}

impl Topology for App {
    fn build(self) -> Result<()> {
        let totals = self.orders.stream().group_by_key().sum(Totals::store(), |order| order.price * order.quantity);
        totals.updates().to(self.totals);
        Ok(())
    }
}
