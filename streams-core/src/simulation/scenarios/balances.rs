//! A persistent store with puts and deletes. A record lost or repeated changes every later balance of its key.
//! Instances run two builds, which differ by a filter and a store.

use std::collections::BTreeMap;

use fastrand::Rng;

use crate::prelude::*;
use crate::simulation::scenario::{Scenario, Script, Topics};
use crate::simulation::{chaos, simulate};

/// Adds each amount to its key's balance. Zero closes the account.
#[processor(input = (String, i64), output = (String, i64), keeps_key)]
pub(in crate::simulation) struct Balance {
    #[store]
    balances: KeyValueStore<String, i64>,
    #[metric]
    calls: Counter,
}

impl Processor for Balance {
    fn process(&mut self, record: Record<String, i64>, cx: &mut Context<Self>) -> Result<()> {
        self.calls.increment();
        let balance = self.balances.alter(&record.key, |balance| {
            *balance = (record.value != 0).then(|| balance.unwrap_or(0) + record.value);
            balance.unwrap_or(0)
        })?;
        cx.forward(record.key, balance);
        Ok(())
    }
}

#[topology(application_id = "bank")]
pub(in crate::simulation) struct Bank {
    #[topic("amounts")]
    pub amounts: Input<String, i64>,
    #[topic("balances")]
    pub balances: Output<String, i64>,
    #[topic("audit")]
    pub audit: Output<String, i64>,
    #[setting(default = "false")]
    upgraded: bool,
}

impl Topology for Bank {
    fn build(self) -> Result<()> {
        let mut amounts = self.amounts.stream();
        if self.upgraded {
            amounts = amounts.filter(|_, amount| *amount >= 0);
            amounts.clone().apply("audit", Balance::supplier()).to(self.audit);
        }
        amounts.apply("balance", Balance::supplier()).to(self.balances);
        Ok(())
    }
}

impl Scenario for Bank {
    type Outcome = BTreeMap<String, Vec<i64>>;

    fn script(input: &mut Script<Self>, rng: &mut Rng) {
        for _ in 0..100 {
            input.send(Self::AMOUNTS, format!("account-{}", rng.u8(..10)), rng.i64(0..12));
        }
    }

    fn outcome(topics: &Topics<Self>) -> Self::Outcome {
        topics.by_key(Self::BALANCES)
    }

    fn configure(config: Config, rng: &mut Rng) -> Config {
        config.set("upgraded", rng.u8(..4) == 0)
    }
}

#[test]
fn balances_survive_faults_and_mixed_builds() {
    simulate::<Bank>();
}

#[test]
fn a_seed_replays_exactly() {
    for seed in 0..5 {
        assert_eq!(chaos::faulty_run::<Bank>(seed), chaos::faulty_run::<Bank>(seed));
    }
}
