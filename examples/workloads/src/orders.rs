//! Keeps large orders, and masks their card numbers.

use streams_core::prelude::*;

use crate::order::Order;

const MASK: &str = "************";

#[topology(application_id = "orders")]
pub struct App {
    #[topic("{application.id}.in")]
    orders: Input<Option<String>, Order>,
    #[topic("{application.id}.out")]
    masked: Output<Option<String>, Order>,
}

impl Topology for App {
    fn build(self) -> Result<()> {
        self.orders.stream().filter(|_, order| order.quantity > 200).try_map_values(masked).to(self.masked);
        Ok(())
    }
}

fn masked(mut order: Order) -> Result<Order> {
    if !order.credit_card_number.is_char_boundary(MASK.len()) {
        return Err("the card number must begin with twelve digits".into());
    }
    order.credit_card_number.replace_range(..MASK.len(), MASK);
    Ok(order)
}
