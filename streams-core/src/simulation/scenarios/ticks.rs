//! Commits that move no input offset: a wall-clock schedule numbers its own calls.

use std::collections::BTreeMap;

use fastrand::Rng;

use crate::prelude::*;
use crate::simulation::scenario::{Scenario, Script, Topics};
use crate::simulation::simulate;

/// Gives each opening of the task, each record and each tick the next number of its partition.
#[processor(input = (String, i64), output = (i64, i64))]
struct Number {
    #[store]
    last: KeyValueStore<i64, i64>,
    #[output]
    seen: Output<String, i64>,
    #[setting(default = 700)]
    period: u64,
}

impl Processor for Number {
    fn init(&mut self, cx: &mut Context<Self>) -> Result<()> {
        cx.schedule(millis(self.period), Clock::Wall, |this, _, cx| this.next(cx));
        self.next(cx)
    }

    fn process(&mut self, record: Record<String, i64>, cx: &mut Context<Self>) -> Result<()> {
        cx.send(self.seen, record.key, record.value);
        self.next(cx)
    }
}

impl Number {
    fn next(&mut self, cx: &mut Context<Self>) -> Result<()> {
        let partition = i64::from(cx.partition());
        let number = self.last.get(&partition)?.unwrap_or(0) + 1;
        self.last.put(partition, number)?;
        cx.forward(partition, number);
        Ok(())
    }
}

#[topology(application_id = "ticks")]
pub(in crate::simulation) struct Ticks {
    #[topic("events")]
    pub events: Input<String, i64>,
    #[topic("seen")]
    seen: Output<String, i64>,
    #[topic("numbers")]
    numbers: Output<i64, i64>,
}

impl Topology for Ticks {
    fn build(self) -> Result<()> {
        self.events.stream().apply("number", Number::supplier(self.seen)).to(self.numbers);
        Ok(())
    }
}

impl Scenario for Ticks {
    type Outcome = BTreeMap<String, Vec<i64>>;

    /// Few records, so that most commits have none.
    fn script(input: &mut Script<Self>, rng: &mut Rng) {
        (0..6).for_each(|number| input.send(Self::EVENTS, rng.u8(..).to_string(), number));
    }

    fn outcome(topics: &Topics<Self>) -> Self::Outcome {
        for numbers in topics.by_key(Self::NUMBERS).into_values() {
            assert_eq!(numbers, Vec::from_iter(1..=numbers.len() as i64));
        }
        topics.by_key(Self::SEEN)
    }

    fn configure(config: Config, rng: &mut Rng) -> Config {
        config.set("number.period", [700, 60_000][rng.usize(..2)])
    }
}

#[test]
fn wall_clock_schedules_survive_faults() {
    simulate::<Ticks>();
}
