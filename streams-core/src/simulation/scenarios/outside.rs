//! Async calls and an emitter, against services that are slow, flaky and sometimes down for longer than a transaction.
//! Results in Kafka are exact and in order; the emitter may repeat itself, but skips nothing.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::time::Duration;

use fastrand::Rng;

use super::balances::Balance;
use crate::prelude::*;
use crate::simulation::scenario::{Scenario, Script, Topics};
use crate::simulation::simulate;
use crate::simulation::world::World;

type ByKey = BTreeMap<String, Vec<i64>>;

thread_local! {
    static EMITTED: RefCell<ByKey> = RefCell::default();
    static DOWN_UNTIL: Cell<Duration> = Cell::default();
}

/// One request, which fails only while the world has faults.
async fn request() -> Result<()> {
    let took = millis(World::current().rng().u64(..30));
    tokio::time::sleep(took).await;
    let world = World::current();
    let chance = world.rng().f32();
    if chance < world.hazard.get() / 2.0 {
        DOWN_UNTIL.set(world.uptime() + world.any_delay());
    }
    let is_refused = chance < world.hazard.get() * 3.0 || world.uptime() < DOWN_UNTIL.get();
    if is_refused { Err(Error::transient("connection refused")) } else { Ok(()) }
}

#[processor(input = (String, i64), output = (String, i64), concurrency = 6, timeout = millis(100))]
struct Check;

impl AsyncProcessor for Check {
    async fn process(&self, record: &Record<String, i64>) -> Result<i64> {
        request().await?;
        if record.value % 7 == 0 { Err("unlucky".into()) } else { Ok(record.value) }
    }
}

#[emitter(input = (String, i64))]
struct Archive;

impl Emitter for Archive {
    async fn init(&mut self, _: &Identity) -> Result<()> {
        request().await
    }

    async fn emit(&mut self, batch: &Batch<String, i64>) -> Result<()> {
        for record in batch.one_by_one() {
            request().await?;
            EMITTED.with_borrow_mut(|all| all.entry(record.key.clone()).or_default().push(record.value));
        }
        Ok(())
    }
}

#[topology(application_id = "outside")]
struct App {
    #[topic("amounts")]
    amounts: Input<String, i64>,
    #[topic("balances")]
    balances: Output<String, i64>,
    #[topic("counts")]
    counts: Output<String, i64>,
}

impl Topology for App {
    fn build(self) -> Result<()> {
        let checked = self.amounts.stream().apply("balance", Balance::supplier()).apply("check", Check::supplier());
        checked.clone().to(self.balances);
        checked.clone().apply("archive", Archive::supplier());
        let windows = checked.group_by_key().windowed_by(Windows::tumbling(secs(1)).grace(secs(0)));
        windows.count("counts").on_close().select_key(|window, _| window.key.clone()).to(self.counts);
        Ok(())
    }
}

impl Scenario for App {
    type Outcome = [ByKey; 3];

    const LINGER: Duration = secs(20);

    fn script(input: &mut Script<Self>, rng: &mut Rng) {
        for _ in 0..100 {
            input.send(Self::AMOUNTS, format!("account-{}", rng.u8(..10)), rng.i64(1..10));
        }
    }

    fn outcome(topics: &Topics<Self>) -> Self::Outcome {
        DOWN_UNTIL.take();
        let mut emitted = EMITTED.take();
        for balances in emitted.values_mut() {
            // Balances only rise, so any other is a repeat.
            let mut highest = 0;
            balances.retain(|&balance| {
                let is_new = balance > highest;
                highest = highest.max(balance);
                is_new
            });
        }
        assert_eq!(emitted, topics.by_key(Self::BALANCES), "the emitter skipped a record, or changed the order");
        [emitted, topics.by_key(Self::COUNTS), topics.dead_letters(Self::AMOUNTS)]
    }

    fn settings() -> Config {
        Config::default().set("errors.dead.letter.queue.topic.name", "dead").set("archive.emit.batch.size", 4)
    }
}

#[test]
fn async_calls_and_emitters_survive_faults() {
    simulate::<App>();
}
