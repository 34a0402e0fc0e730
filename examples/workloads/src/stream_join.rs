//! Joins orders with the payments that follow them.

use streams_core::prelude::*;

use crate::order::Order;

#[message(json)]
#[derive(Clone)]
#[serde(rename_all = "camelCase")]
pub struct Payment {
    payment_number: String,
    method: String,
}

#[message(json)]
#[serde(rename_all = "camelCase")]
pub struct Paid {
    order_number: String,
    payment_number: String,
    total: i64,
}

#[topology(application_id = "stream-join")]
pub struct App {
    #[topic("{application.id}.in")]
    orders: Input<String, Order>,
    #[topic("{application.id}.side")]
    payments: Input<String, Payment>,
    #[topic("{application.id}.out")]
    paid: Output<String, Paid>,
}

impl Topology for App {
    fn build(self) -> Result<()> {
        let window = JoinWindow::within(secs(60)).grace(secs(600));
        self.orders.stream().join_within("paid", self.payments.stream(), window, paid).to(self.paid);
        Ok(())
    }
}

fn paid(order: &Order, payment: &Payment) -> Paid {
    Paid {
        order_number: order.order_number.clone(),
        payment_number: payment.payment_number.clone(),
        total: order.price * order.quantity,
    }
}
