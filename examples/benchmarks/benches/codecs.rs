//! What an order costs to decode and to encode in each codec: `cargo bench -p benchmarks --bench codecs`.
//!
//! On Kafka, a record with a schema also costs a search among the ids met so far, and a copy that gives it its own.

use divan::{Bencher, black_box};
use streams_core::codec::{Avro, Codec, Connect, ConnectEnvelope, Protobuf};
use streams_core::prelude::*;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[message(avro)]
#[serde(rename_all = "camelCase")]
struct Order {
    order_number: String,
    order_location: String,
    credit_card_number: String,
    item_name: String,
    price: i64,
    quantity: i64,
    order_time: i64,
}

#[message(protobuf)]
#[serde(rename_all = "camelCase")]
struct TaggedOrder {
    #[prost(string, tag = "1")]
    order_number: String,
    #[prost(string, tag = "2")]
    order_location: String,
    #[prost(string, tag = "3")]
    credit_card_number: String,
    #[prost(string, tag = "4")]
    item_name: String,
    #[prost(int64, tag = "5")]
    price: i64,
    #[prost(int64, tag = "6")]
    quantity: i64,
    #[prost(int64, tag = "7")]
    order_time: i64,
}

const ORDER: &str = r#"{"orderNumber":"7F3A9C21","orderLocation":"Indonesia","creditCardNumber":"4111111111111111",
    "itemName":"Plastic Chair","price":1250,"quantity":240,"orderTime":1767225600000}"#;

/// A codec, and the order's type in it.
trait Case: Codec<Self::Order> {
    type Order;

    fn order() -> Self::Order;

    fn bytes() -> Vec<u8> {
        let mut bytes = Vec::new();
        Self::encode(&Self::order(), &mut bytes).unwrap();
        bytes
    }
}

macro_rules! cases {
    ($($codec:ty: $order:ty),*) => {$(
        impl Case for $codec {
            type Order = $order;

            fn order() -> $order {
                Json::decode(ORDER.as_bytes()).unwrap()
            }
        }
    )*};
}

cases!(Json: Order, Avro: Order, Protobuf: TaggedOrder, Connect: Order, ConnectEnvelope: Order);

#[divan::bench(types = [Json, Avro, Protobuf, Connect, ConnectEnvelope])]
fn decode<C: Case>(bencher: Bencher) {
    let bytes = C::bytes();
    bencher.bench_local(|| drop(black_box(C::decode(black_box(&bytes)).unwrap())));
}

#[divan::bench(types = [Json, Avro, Protobuf, Connect, ConnectEnvelope])]
fn encode<C: Case>(bencher: Bencher) {
    let (order, mut bytes) = (C::order(), C::bytes());
    bencher.bench_local(|| {
        bytes.clear();
        C::encode(black_box(&order), black_box(&mut bytes)).unwrap();
    });
}

fn main() {
    divan::main();
}
