//! Runs scenarios in our test driver.

use fastrand::Rng;
use streams_core::prelude::*;

use crate::history::{History, Message, Topic};

pub type Source = Input<String, Option<String>>;
pub type Results = Stream<String, Option<String>>;
pub type Build = fn(Inputs) -> Results;

pub struct Inputs {
    pub a: Source,
    pub b: Source,
    pub c: Source,
}

/// The records that have a value.
pub fn present(topic: &Source) -> Stream<String, String> {
    topic.stream().flat_map_values(|value| value)
}

/// A table's changes, as text.
pub fn changes<V: Data + ToString>(table: Table<String, V>) -> Results {
    table.to_stream().map_values(|value| value.map(|value| value.to_string()))
}

#[topology(application_id = "differential")]
struct App {
    #[topic("A")]
    a: Input<String, Option<String>>,
    #[topic("B")]
    b: Input<String, Option<String>>,
    #[topic("C")]
    c: Input<String, Option<String>>,
    #[topic("results")]
    results: Output<String, Option<String>>,
    scenario: Option<Build>,
}

impl Topology for App {
    fn build(self) -> Result<()> {
        let Self { a, b, c, results, scenario } = self;
        scenario.ok_or("no scenario was chosen")?(Inputs { a, b, c }).to(results);
        Ok(())
    }
}

/// As Kafka Streams' driver runs: one record at a time, with caching off.
pub fn one_by_one(build: Build, history: &History) -> Result<Vec<Message>> {
    let config = Config::default().set("statestore.cache.max.bytes", 0);
    let mut driver = TestDriver::<App>::with(config, |app| app.scenario = Some(build))?;
    history.iter().try_for_each(|event| send(&mut driver, event))?;
    take(&mut driver)
}

/// As production runs: with caching on, in backlogs, and with restarts.
pub fn in_backlogs(build: Build, history: &History, random: &mut Rng) -> Result<Vec<Message>> {
    let mut driver = TestDriver::<App>::with(Config::default(), |app| app.scenario = Some(build))?;
    for backlog in history.chunks(random.usize(5..40)) {
        driver.batch(|driver| backlog.iter().try_for_each(|event| send(driver, event)))?;
        if random.u32(..8) == 0 {
            driver.restart()?;
        }
    }
    take(&mut driver)
}

fn send(driver: &mut TestDriver<App>, (topic, message): &(Topic, Message)) -> Result<()> {
    let topic = match topic {
        Topic::A => App::A,
        Topic::B => App::B,
        Topic::C => App::C,
    };
    driver.send_at(topic, &*message.key, message.value.clone(), Timestamp(message.timestamp))
}

fn take(driver: &mut TestDriver<App>) -> Result<Vec<Message>> {
    let message = |Record { key, value, timestamp, .. }: Record<_, _>| Message { key, value, timestamp: timestamp.0 };
    Ok(driver.take_records(App::RESULTS)?.into_iter().map(message).collect())
}
