//! Compares the CPU of a JSON pipeline, from source through filter to emitter, with that of the same typed topology.
//! It reads `/proc`, so it needs Linux.
//!
//! Usage: `pipeline-cost [RECORDS]`, with `KAFKA_BOOTSTRAP` set.

use serde_json::json;
use streams_core::prelude::*;
use streams_tests::{Launch, Scenario, Sent, component, pipeline, pipeline_file, wait_until};

const ROUNDS: usize = 3;
const ITEMS: [&str; 2] = ["plastic cup", "paper bag"];

#[message(json)]
#[serde(rename_all = "camelCase")]
struct Order {
    order_number: String,
    order_location: String,
    item_name: String,
    price: i64,
    quantity: i64,
}

#[topology(application_id = "typed")]
struct Typed {
    #[topic("in")]
    orders: Input<Option<String>, Order>,
    #[topic("out")]
    plastic: Output<(), Order>,
}

impl Topology for Typed {
    fn build(self) -> Result<()> {
        let plastic = self.orders.stream().filter(|_, order| order.item_name.starts_with("plastic"));
        plastic.select_key(|_, _| ()).to(self.plastic);
        Ok(())
    }
}

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let records = match arguments.first().map(String::as_str) {
        Some("typed") => return Typed::main_from(arguments),
        Some("json") => return Pipelines::main_from(arguments),
        records => records.map_or(2_000_000, |text| text.parse().expect("see the usage in pipeline-cost.rs")),
    };
    let data = Scenario::shared();
    data.create(&["in", "out"], 1);
    for first in (0..records).step_by(100_000) {
        data.produce("in", (first..records.min(first + 100_000)).map(order));
    }
    let source = json!({"kafka.consumer.topic": data.topic("in"), "kafka.consumer.groupId": "json",
                        "kafka.consumer.autoOffsetReset": "smallest"});
    let emitter = json!({"clientId": "json", "topic": data.topic("out"), "metadataBrokerList": data.bootstrap});
    let file = pipeline_file(&pipeline(
        "json",
        &[
            component("in", "kafkaSource", ["", "a"], source),
            component(
                "keep",
                "jsonContentFilter",
                ["a", "b"],
                json!({"field.1.path": "itemName", "field.1.expression": "plastic.*"}),
            ),
            component("out", "kafkaEmitter", ["b", ""], emitter),
        ],
    ));
    let launch = |name| data.program(&std::env::current_exe().unwrap(), &[name], "disk").set("num.stream.threads", 1);
    let typed = launch("typed").set("topic.orders", data.topic("in")).set("topic.plastic", data.topic("out"));
    let json = launch("json").set("pipeline.file", file.path().display());

    let mut least = [f64::INFINITY; 2];
    for _ in 0..ROUNDS {
        least = [least[0].min(cost(&data, &typed, records)), least[1].min(cost(&data, &json, records))];
    }
    let [typed, json] = least;
    println!(
        "CPU for each record, the least of {ROUNDS} runs: typed {typed:.2} µs, JSON {json:.2} µs, ratio {:.2}",
        json / typed
    );
    ["in", "out"].into_iter().for_each(|topic| data.delete(topic));
    ExitCode::SUCCESS
}

fn order(number: usize) -> Sent {
    let order = json!({"orderNumber": format!("ORD-{number}"), "orderLocation": "Hamburg", "itemName": ITEMS[number % 2],
                       "price": number % 1000, "quantity": number % 300});
    Sent::new(format!("ORD-{number}"), order.to_string())
}

/// Microseconds for each record, from the start of a process to its last commit.
fn cost(data: &Scenario, launch: &Launch, records: usize) -> f64 {
    let process = launch.start();
    wait_until("the backlog", || data.committed("in") == records as i64);
    let cost = process.cpu_time().as_secs_f64() * 1e6 / records as f64;
    process.stop();
    data.delete_group();
    cost
}
