//! Copies text, through a repartition topic if asked.

use streams_core::prelude::*;

#[topology(application_id = "copy")]
pub struct App {
    #[topic("{application.id}.in")]
    input: Input<String, String>,
    #[topic("{application.id}.out")]
    output: Output<String, String>,
    #[setting(default = false)]
    repartition: bool,
}

impl Topology for App {
    fn build(self) -> Result<()> {
        let records = self.input.stream();
        if self.repartition { records.repartition("hop") } else { records }.to(self.output);
        Ok(())
    }
}
