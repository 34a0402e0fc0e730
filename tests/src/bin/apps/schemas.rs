//! Reads and writes each of Confluent's three formats. Each record's quantity goes up by one.

use std::collections::{BTreeMap, HashMap};

use streams_core::codec::Avro;
use streams_core::prelude::*;

#[message(avro, name = "shop.Order")]
#[derive(Clone)]
#[serde(rename_all = "camelCase")]
struct Order {
    order_number: String,
    quantity: i64,
    price: f64,
    note: Option<String>,
    status: Status,
    counts: BTreeMap<String, i32>,
    signature: Vec<u8>,
    placed: Timestamp,
    stops: Vec<Address>,
    home: Option<Address>,
    payment: Payment,
    #[serde(default = "usual_priority")]
    priority: i32,
}

fn usual_priority() -> i32 {
    5
}

#[message(avro)]
#[derive(Clone)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
enum Status {
    OnHold,
    #[serde(other)]
    Unknown,
}

#[message(avro)]
#[derive(Clone)]
struct Address {
    city: String,
}

#[message(avro)]
#[derive(Clone)]
enum Payment {
    #[serde(rename = "String")]
    Card(String),
    #[serde(rename = "Long")]
    Cash(i64),
}

#[message(protobuf, schema = include_str!("../../../tests/kafka/schemas/shop.proto"))]
#[derive(Clone)]
struct Sale {
    #[prost(string, tag = "1")]
    order_number: String,
    #[prost(int64, tag = "2")]
    quantity: i64,
    #[prost(string, optional, tag = "3")]
    note: Option<String>,
    #[prost(string, repeated, tag = "4")]
    tags: Vec<String>,
    #[prost(map = "string, int32", tag = "5")]
    counts: HashMap<String, i32>,
    #[prost(enumeration = "SaleStatus", tag = "6")]
    status: i32,
    #[prost(message, optional, tag = "7")]
    placed: Option<Instant>,
    #[prost(oneof = "Tender", tags = "8, 9")]
    payment: Option<Tender>,
}

#[message(protobuf)]
#[derive(Clone, Copy, Debug)]
#[repr(i32)]
enum SaleStatus {
    New = 0,
    Paid = 1,
}

#[message(protobuf)]
#[derive(Clone)]
struct Instant {
    #[prost(int64, tag = "1")]
    seconds: i64,
}

#[message(protobuf)]
#[derive(Clone)]
enum Tender {
    #[prost(string, tag = "8")]
    Card(String),
    #[prost(int64, tag = "9")]
    Cash(i64),
}

#[message(protobuf, schema = include_str!("../../../tests/kafka/schemas/shop.proto"))]
#[derive(Clone)]
struct Refund {
    #[prost(string, tag = "1")]
    order_number: String,
}

#[message(json_schema)]
#[derive(Clone)]
struct Part {
    quantity: i64,
    note: Option<String>,
    #[serde(default)]
    parts: Vec<Part>,
}

#[topology(application_id = "schemas")]
pub struct App {
    #[topic("{application.id}.avro-in", key = Avro)]
    avro_in: Input<String, Option<Order>>,
    #[topic("{application.id}.avro-out", key = Avro)]
    avro_out: Output<String, Option<Order>>,
    #[topic("{application.id}.protobuf-in")]
    protobuf_in: Input<Refund, Sale>,
    #[topic("{application.id}.protobuf-out")]
    protobuf_out: Output<Refund, Sale>,
    #[topic("{application.id}.json-in")]
    json_in: Input<String, Part>,
    #[topic("{application.id}.json-out")]
    json_out: Output<String, Part>,
}

impl Topology for App {
    fn build(self) -> Result<()> {
        let more = |order: Order| Order { quantity: order.quantity + 1, ..order };
        self.avro_in.stream().map_values(move |order| order.map(more)).to(self.avro_out);
        self.protobuf_in.stream().map_values(|sale| Sale { quantity: sale.quantity + 1, ..sale }).to(self.protobuf_out);
        self.json_in.stream().map_values(|part| Part { quantity: part.quantity + 1, ..part }).to(self.json_out);
        Ok(())
    }
}
