use streams_core::prelude::*;

#[message(connect, envelope)]
struct Order {
    #[serde(flatten)]
    others: std::collections::BTreeMap<String, String>,
}

fn main() {}
