//! The order that several workloads read.

use streams_core::prelude::*;

#[message(json)]
#[derive(Clone, Debug)]
#[serde(rename_all = "camelCase")]
pub struct Order {
    pub order_number: String,
    pub order_location: String,
    pub credit_card_number: String,
    pub item_name: String,
    pub price: i64,
    pub quantity: i64,
    pub order_time: i64,
}
