//! What else waits for the watermark: joins of an input with a regrouped one, timers, delay and suppression.

use std::collections::BTreeMap;
use std::time::Duration;

use fastrand::Rng;

use crate::prelude::*;
use crate::simulation::scenario::{Scenario, Script, Topics};
use crate::simulation::simulate;

/// Forwards each record again, 700 ms later.
#[processor(input = (String, i64), output = (String, i64), timer = (String, i64))]
struct Echo;

impl Processor for Echo {
    fn process(&mut self, record: Record<String, i64>, cx: &mut Context<Self>) -> Result<()> {
        cx.set_timer((record.key, record.value), Clock::Stream, record.timestamp + millis(700));
        Ok(())
    }

    fn on_timer(&mut self, (key, value): (String, i64), _: Timestamp, cx: &mut Context<Self>) -> Result<()> {
        cx.forward(key, value);
        Ok(())
    }
}

#[topology(application_id = "waiting")]
struct App {
    #[topic("orders")]
    orders: Input<String, i64>,
    #[topic("payments")]
    payments: Input<String, i64>,
    #[topic("pairs", value = Json)]
    pairs: Output<String, (Option<i64>, Option<i64>)>,
    #[topic("echoes")]
    echoes: Output<String, i64>,
    #[topic("thinned")]
    thinned: Output<String, i64>,
    #[topic("delayed")]
    delayed: Output<String, i64>,
}

impl Topology for App {
    fn build(self) -> Result<()> {
        let (orders, window) = (self.orders.stream(), JoinWindow::around(millis(200), millis(500)).grace(secs(0)));
        let payments = self.payments.stream().select_key(|_, payment| (payment % 6).to_string());
        let join = |name: &str| orders.clone().within(name, payments.clone(), window);
        join("inner").inner(|a, b| (Some(*a), Some(*b))).to(self.pairs);
        join("left").left(|a, b| (Some(*a), b.copied())).to(self.pairs);
        orders.clone().outer_join_within("paid", payments, window, |a, b| (a.copied(), b.copied())).to(self.pairs);
        orders.clone().apply("echo", Echo::supplier()).to(self.echoes);
        orders.clone().delay("held", millis(300)).to(self.delayed);
        orders.select_key(|_, order| order.to_string()).suppress("thin", millis(400)).to(self.thinned);
        Ok(())
    }
}

impl Scenario for App {
    type Outcome = (BTreeMap<String, Vec<(Option<i64>, Option<i64>)>>, [BTreeMap<String, Vec<i64>>; 3]);

    const LINGER: Duration = secs(20);

    fn script(input: &mut Script<Self>, rng: &mut Rng) {
        for serial in 0..70 {
            input.send(if rng.bool() { Self::ORDERS } else { Self::PAYMENTS }, rng.u8(..6).to_string(), serial);
        }
    }

    fn outcome(topics: &Topics<Self>) -> Self::Outcome {
        (
            topics.sorted_by_key(Self::PAIRS),
            [Self::ECHOES, Self::THINNED, Self::DELAYED].map(|topic| topics.by_key(topic)),
        )
    }
}

#[test]
fn joins_timers_and_suppression_survive_faults() {
    simulate::<App>();
}
