//! Windowed `results` and `sample`, timed by the payload and out of order. Nothing is repartitioned, so the input alone
//! decides which records are late, and when a sample expires.

use std::collections::BTreeMap;

use fastrand::Rng;

use crate::prelude::*;
use crate::simulation::scenario::{Scenario, Script, Topics};
use crate::simulation::simulate;
use crate::simulation::world::EPOCH;
use crate::{Emit, Sample, WindowResult};

#[state_store(name = "samples")]
struct Samples(KeyValueStore<String, Sample<i64>>);

/// Forwards the key's sample, since `sample` itself emits nothing.
#[processor(input = (String, i64), output = (String, String))]
struct Show {
    #[store]
    samples: Samples,
}

impl Processor for Show {
    fn process(&mut self, record: Record<String, i64>, cx: &mut Context<Self>) -> Result<()> {
        let sample = self.samples.get(&record.key)?;
        cx.forward(record.key, format!("{sample:?}"));
        Ok(())
    }
}

#[topology(application_id = "finatra")]
struct App {
    /// Each value is the record's time, in milliseconds from the start.
    #[topic("events")]
    events: Input<String, i64>,
    #[topic("results", key = Json, value = Json)]
    results: Output<Windowed<String>, WindowResult<i64>>,
    #[topic("shown")]
    shown: Output<String, String>,
}

impl Topology for App {
    fn build(self) -> Result<()> {
        let events = self.events.timed_by(|time: &i64| Timestamp(EPOCH.0 + *time)).stream();
        let seconds = Windows::tumbling(secs(1)).allowed_lateness(millis(200)).retain(secs(1));
        let sums = events.clone().group_by_key().windowed_by(seconds).sum("sums", |time| *time);
        sums.results(Emit::OpenAndClosed).to(self.results);
        events.clone().group_by_key().sample(Samples::store(), 2, Some(secs(3)));
        events.apply("show", Show::supplier()).to(self.shown);
        Ok(())
    }
}

impl Scenario for App {
    type Outcome = (BTreeMap<Windowed<String>, Vec<WindowResult<i64>>>, BTreeMap<String, Vec<String>>);

    fn script(input: &mut Script<Self>, rng: &mut Rng) {
        for serial in 0..90_i64 {
            input.send(Self::EVENTS, rng.u8(..5).to_string(), serial * 100 + rng.i64(0..1000));
        }
        // The second is late, whatever the seed.
        for time in [20_000_i64, 0] {
            input.send(Self::EVENTS, "0".to_owned(), time);
        }
    }

    /// How many open results come before a window's last depends on when commits fall.
    fn outcome(topics: &Topics<Self>) -> Self::Outcome {
        let mut windows = topics.by_key(Self::RESULTS);
        for results in windows.values_mut() {
            let open = results.iter().take_while(|result| matches!(result, WindowResult::Open(_))).count();
            *results = results.split_off(open.saturating_sub(1));
            let rest = match results[..] {
                [WindowResult::Open(last), WindowResult::Closed(closed), ..] if last == closed => &results[2..],
                [WindowResult::Open(_)] => &results[1..],
                _ => &results[..],
            };
            assert!(rest.iter().all(|result| matches!(result, WindowResult::Restatement(_))), "{results:?}");
        }
        assert!(windows.values().flatten().any(|result| *result == WindowResult::Restatement(0)));
        (windows, topics.by_key(Self::SHOWN))
    }
}

#[test]
fn restatements_and_samples_survive_faults() {
    simulate::<App>();
}
