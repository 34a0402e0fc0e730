//! Every kind of window behind a repartition, and a second repartition behind one of them. The input is in order and
//! there is no grace, so any watermark that runs ahead of its records makes one late.

use std::collections::BTreeMap;
use std::time::Duration;

use fastrand::Rng;

use crate::prelude::*;
use crate::simulation::scenario::{Scenario, Script, Topics};
use crate::simulation::simulate;
use crate::{Grouped, WindowedTable};

type Results = Output<(String, Windowed<u8>), i64>;

#[topology(application_id = "windows")]
struct App {
    #[topic("numbers")]
    numbers: Input<String, u8>,
    #[topic("closed", key = Json)]
    closed: Output<(String, Windowed<u8>), i64>,
    #[topic("running", key = Json)]
    running: Output<(String, Windowed<u8>), i64>,
}

fn write(results: Stream<Windowed<u8>, i64>, label: &'static str, topic: Results) {
    results.map(move |window, value| ((label.to_owned(), window), value)).to(topic);
}

impl App {
    fn close(&self, table: &WindowedTable<u8, i64>, label: &'static str) {
        write(table.on_close(), label, self.closed);
        write(table.late(), "late", self.closed);
    }
}

impl Topology for App {
    fn build(self) -> Result<()> {
        let numbers = self.numbers.stream();
        let regrouped = numbers.clone().select_key(|_, number| number % 3).repartition("thirds");
        let thirds = || -> Grouped<u8, u8> { regrouped.clone().group_by_key() };
        let hopping = Windows::hopping(millis(900), millis(200)).grace(secs(0));

        let hops =
            numbers.group_by(|_, number| number % 4).windowed_by(hopping.clone()).sum("hops", |it| i64::from(*it));
        self.close(&hops, "hopping");
        let all = hops.on_close().group_by(|_, _| 0).windowed_by(Windows::tumbling(secs(2)).grace(secs(0)));
        self.close(&all.sum("all", |total| *total), "rolled up");

        write(thirds().windowed_by(hopping).count("running").updates(), "hopping", self.running);
        self.close(&thirds().windowed_by(Windows::sliding(millis(300)).grace(secs(0))).count("slides"), "sliding");
        self.close(&thirds().windowed_by(Sessions::with_gap(millis(200)).grace(secs(0))).count("visits"), "session");

        // These have no combiner, so each record is added to each of its windows.
        let wide = || regrouped.clone().map_values(i64::from).group_by_key();
        let halves = Windows::hopping(secs(1), millis(500)).grace(secs(0));
        self.close(&wide().windowed_by(halves).reduce("highest", i64::max), "reduced");
        let add = |total: &mut i64, amount: i64| *total += amount;
        let gaps = Sessions::with_gap(millis(300)).grace(secs(0));
        self.close(&wide().windowed_by(gaps).aggregate("spent", || 0, add, add), "aggregated");

        let seconds = |time: Timestamp| {
            let start = Timestamp(time.0 - time.0 % 1000);
            std::iter::once(start..start + secs(1))
        };
        let both = thirds().cogroup(regrouped.clone().filter(|_, number| number % 2 == 0).group_by_key());
        self.close(&both.windowed_by(Windows::custom(seconds).grace(secs(0))).count("both"), "custom");
        Ok(())
    }
}

impl Scenario for App {
    type Outcome = (BTreeMap<(String, Windowed<u8>), Vec<i64>>, BTreeMap<(String, Windowed<u8>), i64>);

    const LINGER: Duration = secs(20);

    fn script(input: &mut Script<Self>, rng: &mut Rng) {
        for _ in 0..50 {
            input.send(Self::NUMBERS, rng.u8(..8).to_string(), rng.u8(..100));
        }
    }

    fn outcome(topics: &Topics<Self>) -> Self::Outcome {
        let closed = topics.by_key(Self::CLOSED);
        assert!(closed.keys().any(|(label, _)| label == "rolled up"));
        assert!(closed.iter().all(|((label, _), results)| label != "late" && results.len() == 1), "{closed:?}");
        (closed, topics.last_by_key(Self::RUNNING))
    }
}

#[test]
fn windows_close_once_and_no_record_is_late() {
    simulate::<App>();
}
