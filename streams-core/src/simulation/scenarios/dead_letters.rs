//! Records that fail after they have changed a store and written output. Each is set aside once, and leaves no trace.

use std::collections::BTreeMap;

use fastrand::Rng;

use super::balances::Balance;
use crate::prelude::*;
use crate::simulation::scenario::{Scenario, Script, Topics};
use crate::simulation::simulate;

#[topology(application_id = "strict-bank")]
struct StrictBank {
    #[topic("amounts")]
    amounts: Input<String, i64>,
    #[topic("balances")]
    balances: Output<String, i64>,
}

impl Topology for StrictBank {
    fn build(self) -> Result<()> {
        let balances = self.amounts.stream().apply("balance", Balance::supplier());
        balances.clone().to(self.balances);
        let check = |balance| if balance < 0 { Err("overdrawn".into()) } else { Ok(()) };
        balances.try_map_values(check).for_each(|_, ()| {});
        Ok(())
    }
}

impl Scenario for StrictBank {
    type Outcome = [BTreeMap<String, Vec<i64>>; 2];

    fn script(input: &mut Script<Self>, rng: &mut Rng) {
        for _ in 0..100 {
            input.send(Self::AMOUNTS, format!("account-{}", rng.u8(..10)), rng.i64(-10..12));
        }
    }

    fn outcome(topics: &Topics<Self>) -> Self::Outcome {
        [topics.by_key(Self::BALANCES), topics.dead_letters(Self::AMOUNTS)]
    }

    fn settings() -> Config {
        Config::default().set("errors.dead.letter.queue.topic.name", "dead")
    }
}

#[test]
fn dead_letters_survive_faults() {
    simulate::<StrictBank>();
}
