//! Two inputs that meet in one store, in an order that matters, and a stream-time schedule that scans it.

use std::collections::BTreeMap;

use fastrand::Rng;

use crate::prelude::*;
use crate::simulation::scenario::{Scenario, Script, Topics};
use crate::simulation::simulate;

/// Refuses a withdrawal that exceeds the balance, and reports every balance each second.
#[processor(input = (String, i64), output = (String, i64))]
struct Teller {
    #[store]
    balances: KeyValueStore<String, i64>,
}

impl Processor for Teller {
    fn init(&mut self, cx: &mut Context<Self>) -> Result<()> {
        cx.schedule(secs(1), Clock::Stream, Self::report);
        Ok(())
    }

    fn process(&mut self, record: Record<String, i64>, _: &mut Context<Self>) -> Result<()> {
        self.balances.update(&record.key, |balance| {
            if *balance + record.value >= 0 {
                *balance += record.value;
            }
        })
    }
}

impl Teller {
    fn report(&mut self, _: Timestamp, cx: &mut Context<Self>) -> Result<()> {
        self.balances.iter().try_for_each(|entry| entry.map(|(account, balance)| cx.forward(account, balance)))
    }
}

#[topology(application_id = "teller")]
struct Transfers {
    #[topic("deposits")]
    deposits: Input<String, i64>,
    #[topic("withdrawals")]
    withdrawals: Input<String, i64>,
    #[topic("statements")]
    statements: Output<String, i64>,
}

impl Topology for Transfers {
    fn build(self) -> Result<()> {
        let withdrawals = self.withdrawals.stream().map_values(|amount| -amount);
        self.deposits.stream().merge(withdrawals).apply("teller", Teller::supplier()).to(self.statements);
        Ok(())
    }
}

impl Scenario for Transfers {
    type Outcome = BTreeMap<String, Vec<i64>>;

    fn script(input: &mut Script<Self>, rng: &mut Rng) {
        for _ in 0..100 {
            let topic = if rng.bool() { Self::DEPOSITS } else { Self::WITHDRAWALS };
            input.send(topic, format!("account-{}", rng.u8(..8)), rng.i64(1..100));
        }
    }

    fn outcome(topics: &Topics<Self>) -> Self::Outcome {
        topics.by_key(Self::STATEMENTS)
    }
}

#[test]
fn two_inputs_and_stream_time_survive_faults() {
    simulate::<Transfers>();
}
