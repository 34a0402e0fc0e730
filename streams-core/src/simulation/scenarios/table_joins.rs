//! Joins between tables with unequal partition counts, and a regrouping of the result.

use std::collections::BTreeMap;

use fastrand::Rng;

use crate::prelude::*;
use crate::simulation::scenario::{Scenario, Script, Topics};
use crate::simulation::simulate;

#[topology(application_id = "staff")]
struct Staff {
    /// Each worker's team.
    #[topic("workers")]
    workers: Input<i64, Option<i64>>,
    #[topic("pay")]
    pay: Input<i64, Option<i64>>,
    /// Each team's site.
    #[topic("teams")]
    teams: Input<i64, Option<i64>>,
    #[topic("postings")]
    postings: Output<i64, Option<String>>,
    #[topic("costs")]
    costs: Output<i64, i64>,
}

impl Topology for Staff {
    fn build(self) -> Result<()> {
        let sites = self.workers.table().join_on("site", &self.teams.table(), |team| *team, |_, site| *site);
        let paid = sites.outer_join("paid", &self.pay.table(), |site, pay| (site.copied(), pay.copied()));
        paid.map_values(|row| format!("{row:?}")).to_stream().to(self.postings);
        let by_site = paid.group_by(|_, (site, _)| site.unwrap_or(-1));
        by_site.sum("costs", |(_, pay)| pay.unwrap_or(0)).updates().to(self.costs);
        Ok(())
    }
}

impl Scenario for Staff {
    type Outcome = (BTreeMap<i64, Option<String>>, BTreeMap<i64, i64>);
    const WIDER: &[&str] = &["pay"];

    fn script(input: &mut Script<Self>, rng: &mut Rng) {
        for _ in 0..100 {
            let (topic, keys, values) =
                [(Self::WORKERS, 16, 3), (Self::PAY, 16, 1000), (Self::TEAMS, 3, 4)][rng.usize(..3)];
            input.send(topic, rng.i64(0..keys), (rng.u8(..6) > 0).then(|| rng.i64(0..values)));
        }
    }

    /// Which rows existed for a moment depends on how tasks interleave.
    fn outcome(topics: &Topics<Self>) -> Self::Outcome {
        let (mut postings, mut costs) = (topics.last_by_key(Self::POSTINGS), topics.last_by_key(Self::COSTS));
        postings.retain(|_, posting| posting.is_some());
        costs.retain(|_, cost| *cost != 0);
        (postings, costs)
    }
}

#[test]
fn joined_tables_survive_faults() {
    simulate::<Staff>();
}
