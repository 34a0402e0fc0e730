use streams_core::prelude::*;

#[topology(application_id = "app")]
struct App<V> {
    #[topic("values", value = Json)]
    values: Output<String, V>,
}

fn main() {}
