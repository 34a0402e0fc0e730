//! Totals each item's quantity in hopping windows.

use streams_core::prelude::*;

use crate::order::Order;

#[topology(application_id = "window-sum")]
pub struct App {
    #[topic("{application.id}.in")]
    orders: Input<String, Order>,
    #[topic("{application.id}.out")]
    totals: Output<String, i64>,
}

impl Topology for App {
    fn build(self) -> Result<()> {
        self.orders
            .stream()
            .group_by_key()
            .windowed_by(Windows::hopping(secs(60), secs(20)).grace(secs(0)))
            .sum("totals", |order| order.quantity)
            .updates()
            .map(|item, total| (format!("{}@{}", item.key, item.start.0), total))
            .to(self.totals);
        Ok(())
    }
}
