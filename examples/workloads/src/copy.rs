//! Copies records unchanged.

use streams_core::prelude::*;

#[topology(application_id = "copy")]
pub struct App {
    #[topic("{application.id}.in")]
    input: Input<Option<Vec<u8>>, Option<Vec<u8>>>,
    #[topic("{application.id}.out")]
    output: Output<Option<Vec<u8>>, Option<Vec<u8>>>,
}

impl Topology for App {
    fn build(self) -> Result<()> {
        self.input.stream().to(self.output);
        Ok(())
    }
}
