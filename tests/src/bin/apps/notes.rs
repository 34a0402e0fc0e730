//! Obeys each record's value, as a command on a persistent store.

use streams_core::prelude::*;

const DAY: u64 = 24 * 3600;

#[processor(input = (String, String), output = (String, i64), keeps_key)]
struct Notes {
    #[store]
    counts: KeyValueStore<String, i64>,
    #[store(changelog = false)]
    bulk: KeyValueStore<String, String>,
}

impl Processor for Notes {
    /// Each new day of stream time publishes every count, negated, and slowly.
    fn init(&mut self, cx: &mut Context<Self>) -> Result<()> {
        cx.schedule_sweep(secs(DAY), Clock::Stream, &self.counts, |_, key, count, cx| {
            if cx.now(Clock::Stream) == Timestamp(0) + secs(DAY) {
                std::thread::sleep(millis(1));
                cx.forward(key, -count);
            }
            Ok(())
        });
        Ok(())
    }

    fn process(&mut self, Record { key, value, .. }: Record<String, String>, cx: &mut Context<Self>) -> Result<()> {
        let result = match value.as_str() {
            "forget" => self.counts.discard(&key).map(|()| 0)?,
            "hoard" => self.bulk.put(key.clone(), "x".repeat(10_000)).map(|()| 0)?,
            "weigh" => self.bulk.read(&key, |text| text.len() as i64)?.unwrap_or(0),
            _ => self.counts.update(&key, |count| {
                *count += 1;
                *count
            })?,
        };
        cx.forward(key, result);
        Ok(())
    }
}

#[topology(application_id = "notes")]
pub struct App {
    #[topic("{application.id}.in")]
    input: Input<String, String>,
    #[topic("{application.id}.out")]
    output: Output<String, i64>,
}

impl Topology for App {
    fn build(self) -> Result<()> {
        self.input.stream().apply("notes", Notes::supplier()).to(self.output);
        Ok(())
    }
}
