//! Keeps each key's latest number in a store that is served over HTTP, and copies the records.

use streams_core::prelude::*;

#[state_store(name = "latest", queryable)]
struct Latest(KeyValueStore<String, (i64, String)>);

#[state_store(name = "history", queryable)]
struct History(WindowStore<(String, u8), ()>);

#[processor(input = (String, String), output = (String, String))]
struct Keep {
    #[store]
    latest: Latest,
    #[store]
    history: History,
    #[store]
    private: KeyValueStore<String, ()>,
    #[metric]
    kept: Counter,
}

impl Processor for Keep {
    /// A value is a number, a space and a note. The note "stall" never returns.
    fn process(&mut self, record: Record<String, String>, cx: &mut Context<Self>) -> Result<()> {
        let (number, note) = record.value.split_once(' ').ok_or_else(|| format!("no note in {}", record.value))?;
        self.latest.put(record.key.clone(), (number.parse()?, note.to_owned()))?;
        self.private.put(record.key.clone(), ())?;
        self.history.put((record.key.clone(), note.len() as u8), record.timestamp, ())?;
        if note == "stall" {
            warn!("stalled at {number}");
            loop {
                std::thread::park();
            }
        }
        self.kept.increment();
        cx.forward(record.key, record.value);
        Ok(())
    }
}

#[topology(application_id = "latest")]
pub struct App {
    #[topic("{application.id}.in")]
    input: Input<String, String>,
    #[topic("{application.id}.out")]
    output: Output<String, String>,
    #[setting(name = "database.url")]
    _database: Option<String>,
}

impl Topology for App {
    fn build(self) -> Result<()> {
        self.input.stream().apply("keep", Keep::supplier()).to(self.output);
        Ok(())
    }
}
