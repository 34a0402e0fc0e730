//! Checks the numbers in a control record, which planning allocates and indexes by.

use super::records::{self, Control, Identity, Plan, Report, Unreadable};
use crate::config::MOST_THREADS;
use crate::record::MOST_PARTITIONS;

impl Control {
    pub fn decode(bytes: &[u8]) -> Result<Self, Unreadable> {
        let control = records::decode(bytes)?;
        let is_sound = match &control {
            Self::Report(report) => report.is_sound(),
            Self::Plan(plan) => plan.is_sound(),
        };
        if is_sound { Ok(control) } else { Err(Unreadable::OutOfRange) }
    }
}

impl Identity {
    fn is_sound(&self) -> bool {
        (1..=MOST_THREADS).contains(&self.threads)
    }
}

impl Report {
    fn is_sound(&self) -> bool {
        let tasks = self.subtopologies.iter().map(|offer| offer.partitions).fold(0, usize::saturating_add);
        self.member.is_sound()
            && tasks <= MOST_PARTITIONS
            && self.shard.is_none_or(|shard| shard.count <= MOST_PARTITIONS)
            && self.subtopologies.iter().flat_map(|offer| &offer.state).all(|&(_, _, offsets)| offsets >= 0)
    }
}

impl Plan {
    fn is_sound(&self) -> bool {
        let tasks = self.subtopologies.iter().flat_map(|placement| &placement.tasks);
        let mut owners = tasks.flat_map(|task| task.active.iter().chain(&task.standbys).chain(&task.successor));
        self.members.iter().all(Identity::is_sound) && owners.all(|&owner| owner < self.members.len())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cluster::planner;

    const REPORT: &str = r#"[1,{"report":{"generation":7,"member":{"member_id":"x","instance":"x","threads":2},"zone":"x",
        "shard":null,"subtopologies":[{"sources":["a"],"partitions":3,"logged_stores":1,"state":[[1,"warm",40]]}]}}]"#;
    const PLAN: &str = r#"[1,{"plan":{"generation":7,"members":[{"member_id":"x","instance":"x","threads":1}],
        "subtopologies":[{"sources":["a"],"tasks":[[0,[],null],[null,[0],0]]}]}}]"#;

    #[test]
    fn numbers_out_of_range_are_refused() {
        let unsound = [
            REPORT.replace(r#""partitions":3"#, r#""partitions":100001"#),
            REPORT.replace(r#""threads":2"#, r#""threads":0"#),
            PLAN.replace("[0]", "[1]"),
        ];
        for record in unsound {
            assert!(matches!(Control::decode(record.as_bytes()), Err(Unreadable::OutOfRange)), "{record}");
        }
    }

    #[test]
    fn fuzz_a_report_that_is_read_gives_a_sound_plan() {
        let sharded = REPORT.replace("null", r#"{"index":1,"count":2}"#);
        let other = REPORT.replace(r#""x""#, r#""y""#).replace("warm", "behind");
        let Ok(Control::Report(other)) = Control::decode(other.as_bytes()) else { panic!("{other}") };
        streams_fuzz::bytes(&[REPORT, &sharded, PLAN], |bytes| {
            let Ok(control) = Control::decode(bytes) else { return };
            assert_eq!(Control::decode(&records::encode(&control)).unwrap(), control);
            match control {
                Control::Report(report) => {
                    assert!(planner::plan(7, vec![&report], 1).is_sound());
                    assert!(planner::plan(7, vec![&report, &other], 1).is_sound());
                }
                Control::Plan(Plan { members, .. }) => {
                    let departed = planner::departed_workers(&members, std::slice::from_ref(&other.member), "y");
                    assert!(departed.count() <= members.len() * MOST_THREADS);
                }
            }
        });
    }
}
