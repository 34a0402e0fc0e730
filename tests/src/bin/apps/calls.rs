//! Copies text through an async call that takes `call.pause.ms`.

use std::path::PathBuf;

use streams_core::prelude::*;

#[processor(input = (String, String), output = (String, String), concurrency = 256)]
struct Call {
    #[setting(name = "pause.ms", default = 10)]
    pause: u64,
    /// The value `slow` meets an outage until this file exists.
    #[setting]
    gate: Option<PathBuf>,
}

impl AsyncProcessor for Call {
    async fn process(&self, record: &Record<String, String>) -> Result<String> {
        tokio::time::sleep(millis(self.pause)).await;
        if record.value == "slow" && self.gate.as_ref().is_some_and(|gate| !gate.exists()) {
            return Err(Error::transient("the gate is shut"));
        }
        Ok(record.value.clone())
    }
}

#[topology(application_id = "calls")]
pub struct App {
    #[topic("{application.id}.in")]
    input: Input<String, String>,
    #[topic("{application.id}.out")]
    output: Output<String, String>,
}

impl Topology for App {
    fn build(self) -> Result<()> {
        self.input.stream().apply("call", Call::supplier()).to(self.output);
        Ok(())
    }
}
