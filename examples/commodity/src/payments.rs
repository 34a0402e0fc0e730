//! Joins online orders with their payments.

use streams_core::prelude::*;

use crate::dates::Zone;

#[message(json)]
#[derive(Clone, Debug)]
#[serde(rename_all = "camelCase")]
pub struct OnlineOrder {
    online_order_number: String,
    order_date_time: String,
    total_amount: i64,
    username: String,
}

#[message(json)]
#[derive(Clone, Debug)]
#[serde(rename_all = "camelCase")]
pub struct Payment {
    online_order_number: String,
    payment_date_time: String,
    payment_method: String,
    payment_number: String,
}

#[message(json)]
#[derive(Debug)]
#[serde(rename_all = "camelCase")]
pub struct PaidOrder {
    online_order_number: String,
    order_date_time: String,
    total_amount: i64,
    username: String,
    payment_date_time: String,
    payment_method: String,
    payment_number: String,
}

pub fn paid_orders(
    orders: Input<String, OnlineOrder>,
    payments: Input<String, Payment>,
    zone: Zone,
) -> Stream<String, PaidOrder> {
    let same_zone = zone.clone();
    let orders = orders.timed_by(move |order| zone.read(&order.order_date_time)).stream();
    let payments = payments.timed_by(move |payment| same_zone.read(&payment.payment_date_time)).stream();
    orders.join_within("order-payment", payments, JoinWindow::within(secs(60)).grace(secs(600)), PaidOrder::new)
}

impl PaidOrder {
    fn new(order: &OnlineOrder, payment: &Payment) -> Self {
        let OnlineOrder { online_order_number, order_date_time, total_amount, username } = order.clone();
        let Payment { payment_date_time, payment_method, payment_number, .. } = payment.clone();
        Self {
            online_order_number,
            order_date_time,
            total_amount,
            username,
            payment_date_time,
            payment_method,
            payment_number,
        }
    }
}
