//! Numbers each key's records from one, so that a lost or repeated record shows in the output.

use std::time::Duration;

use streams_core::prelude::*;

#[state_store(name = "tallies", in_memory)]
struct Tallies(KeyValueStore<String, i64>);

#[processor(input = (String, String), output = (String, i64), keeps_key)]
struct Tally {
    #[store]
    tallies: Tallies,
    #[param]
    pause: Duration,
}

impl Processor for Tally {
    fn process(&mut self, record: Record<String, String>, cx: &mut Context<Self>) -> Result<()> {
        std::thread::sleep(self.pause);
        let tally = self.tallies.update(&record.key, |tally| {
            *tally += 1;
            *tally
        })?;
        cx.forward(record.key, tally);
        Ok(())
    }
}

#[topology(application_id = "tally")]
pub struct App {
    #[topic("{application.id}.in")]
    input: Input<String, String>,
    #[topic("{application.id}.out")]
    output: Output<String, i64>,
    /// Milliseconds for each record, which keeps a transaction open while a test interferes.
    #[setting(default = 0)]
    pause: u64,
}

impl Topology for App {
    fn build(self) -> Result<()> {
        self.input.stream().apply("tally", Tally::supplier(millis(self.pause))).to(self.output);
        Ok(())
    }
}
