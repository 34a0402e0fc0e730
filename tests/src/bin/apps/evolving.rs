//! One application in many builds, which the setting `change` chooses between.

use serde::{Deserialize, Serialize};
use streams_core::prelude::*;

#[derive(Clone, Default, Serialize, Deserialize)]
struct Total {
    sum: i64,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct RenamedAndExtended {
    sum: i64,
    note: Option<String>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct WithFieldRenamed {
    #[serde(default)]
    amount: i64,
}

#[state_store(name = "totals", value = Json)]
struct AsJson(KeyValueStore<String, Total>);

#[topology(application_id = "evolving")]
pub struct App {
    #[topic("{application.id}.in")]
    input: Input<String, i64>,
    #[topic("{application.id}.out")]
    totals: Output<String, i64>,
    #[topic("{application.id}.finals")]
    finals: Output<String, i64>,
    #[setting(default = "none")]
    change: String,
}

impl Topology for App {
    fn build(self) -> Result<()> {
        let (amounts, add) = (|| self.input.stream().group_by_key(), |total: &mut Total, amount| total.sum += amount);
        let sums = match &*self.change {
            "harmless" => {
                let kept = self.input.stream().filter(|_, amount| *amount != 0).group_by_key();
                amounts().count("added").updates().for_each(|_, _| {});
                let totals = kept.aggregate("totals", RenamedAndExtended::default, |total, amount| total.sum += amount);
                totals.updates().map_values(|total| total.sum)
            }
            "field" => {
                let totals = amounts().aggregate("totals", WithFieldRenamed::default, |it, amount| it.amount += amount);
                totals.updates().map_values(|total| total.amount)
            }
            "value" => amounts().sum("totals", |amount| *amount).updates(),
            "key" => {
                let totals =
                    self.input.stream().group_by(|key, _| key.len() as u32).aggregate("totals", Total::default, add);
                totals.updates().map(|length, total| (length.to_string(), total.sum))
            }
            "codec" => amounts().aggregate(AsJson::store(), Total::default, add).updates().map_values(|it| it.sum),
            "renamed" => amounts().aggregate("sums", Total::default, add).updates().map_values(|it| it.sum),
            "moved" => {
                let moved = self.input.stream().repartition("moved").group_by_key();
                moved.aggregate("totals", Total::default, add).updates().map_values(|it| it.sum)
            }
            _ => amounts().aggregate("totals", Total::default, add).updates().map_values(|it| it.sum),
        };
        sums.to(self.totals);

        let size = secs(if self.change == "window" { 120 } else { 60 });
        let windows = Windows::tumbling(size).grace(secs(if self.change == "harmless" { 3600 } else { 0 }));
        amounts().windowed_by(windows).count("minutes").on_close().map(|it, count| (it.key, count)).to(self.finals);
        Ok(())
    }
}
