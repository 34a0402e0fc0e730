//! A processor with a window store, a session store, wall-clock timers, and the hooks for watermarks and flushes.

use std::collections::BTreeMap;
use std::time::Duration;

use fastrand::Rng;

use crate::Session;
use crate::prelude::*;
use crate::simulation::scenario::{Scenario, Script, Topics};
use crate::simulation::simulate;

const RECORDS: i64 = 60;

/// Each output key begins with what wrote it.
#[processor(input = (String, i64), output = (String, i64), timer = i64)]
struct Hooks {
    #[store]
    seen: WindowStore<String, i64>,
    #[store]
    visits: SessionStore<String, i64>,
    #[store]
    totals: KeyValueStore<String, i64>,
}

impl Processor for Hooks {
    fn process(&mut self, record: Record<String, i64>, cx: &mut Context<Self>) -> Result<()> {
        let Record { key, value, timestamp, .. } = record;
        self.seen.put(key.clone(), timestamp, value)?;
        let mut recent = 0;
        for entry in self.seen.fetch(&key, timestamp - secs(1)..=timestamp) {
            recent += entry?.1;
        }
        cx.forward(format!("recent {key}"), recent);

        let (mut visit, mut length) = (Session { start: timestamp, end: timestamp }, 1);
        for earlier in self.visits.touching(&key, timestamp - millis(400)..=timestamp)? {
            length += self.visits.delete(&key, earlier)?.unwrap_or(0);
            visit.start = visit.start.min(earlier.start);
        }
        self.visits.put(key.clone(), visit, length)?;
        cx.forward(format!("visit {key}"), length);

        cx.set_timer(value, Clock::Wall, cx.now(Clock::Wall) + millis(500));
        self.totals.update(&key, |total| *total += value)
    }

    fn on_timer(&mut self, serial: i64, _: Timestamp, cx: &mut Context<Self>) -> Result<()> {
        cx.forward(format!("timer {serial}"), serial);
        Ok(())
    }

    fn on_watermark(&mut self, time: Timestamp, cx: &mut Context<Self>) -> Result<()> {
        cx.forward(format!("watermark {}", cx.partition()), time.0);
        Ok(())
    }

    fn on_flush(&mut self, cx: &mut Context<Self>) -> Result<()> {
        for change in self.totals.changes() {
            let (key, total) = change?;
            cx.forward(format!("flushed {key}"), total.unwrap_or(0));
        }
        Ok(())
    }
}

#[topology(application_id = "hooks")]
struct App {
    #[topic("events")]
    events: Input<String, i64>,
    #[topic("results")]
    results: Output<String, i64>,
}

impl Topology for App {
    fn build(self) -> Result<()> {
        self.events.stream().apply("hooks", Hooks::supplier()).to(self.results);
        Ok(())
    }
}

impl Scenario for App {
    type Outcome = BTreeMap<String, Vec<i64>>;

    const LINGER: Duration = secs(20);

    fn script(input: &mut Script<Self>, rng: &mut Rng) {
        for serial in 0..RECORDS {
            input.send(Self::EVENTS, rng.u8(..5).to_string(), serial);
        }
    }

    /// A key's earlier flushes depend on when commits fall.
    fn outcome(topics: &Topics<Self>) -> Self::Outcome {
        let mut results = topics.by_key(Self::RESULTS);
        for (_, totals) in results.iter_mut().filter(|(key, _)| key.starts_with("flushed")) {
            *totals = totals.split_off(totals.len() - 1);
        }
        for serial in 0..RECORDS {
            assert_eq!(results.get(&format!("timer {serial}")), Some(&vec![serial]));
        }
        results
    }
}

#[test]
fn hooks_wall_timers_and_timed_stores_survive_faults() {
    simulate::<App>();
}
