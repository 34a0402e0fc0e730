//! Decodes JSON, and encodes it again.

use streams_core::prelude::*;

#[message(json)]
#[derive(Clone)]
struct Reading {
    celsius: i64,
}

#[topology(application_id = "typed")]
pub struct App {
    #[topic("{application.id}.in")]
    input: Input<String, Reading>,
    #[topic("{application.id}.out")]
    output: Output<String, Reading>,
}

impl Topology for App {
    fn build(self) -> Result<()> {
        self.input.stream().to(self.output);
        Ok(())
    }
}
