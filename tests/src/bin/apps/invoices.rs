//! Writes a Protobuf message whose file imports another.

use streams_core::prelude::*;

#[message(protobuf, schema = r#"syntax = "proto3"; import "shop/money.proto"; message Invoice { Money total = 1; }"#)]
struct Invoice {}

#[topology(application_id = "invoices")]
pub struct App {
    #[topic("{application.id}.in")]
    input: Input<String, String>,
    #[topic("{application.id}.out")]
    output: Output<String, Invoice>,
}

impl Topology for App {
    fn build(self) -> Result<()> {
        self.input.stream().map_values(|_| Invoice {}).to(self.output);
        Ok(())
    }
}
