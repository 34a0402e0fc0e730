//! Inner and left joins of tables, a filter, regrouping with `count` and `aggregate`, and a cogroup.

use std::collections::BTreeMap;
use std::fmt::Debug;

use fastrand::Rng;

use crate::prelude::*;
use crate::simulation::scenario::{Scenario, Script, Topics};
use crate::simulation::simulate;

#[topology(application_id = "school")]
struct School {
    /// Each pupil's class.
    #[topic("pupils")]
    pupils: Input<i64, Option<i64>>,
    #[topic("marks")]
    marks: Input<i64, Option<i64>>,
    /// Each class's room.
    #[topic("classes")]
    classes: Input<i64, Option<i64>>,
    #[topic("rows")]
    rows: Output<String, Option<String>>,
}

impl School {
    fn write<V: Data + Debug>(&self, label: &'static str, table: &Table<i64, V>) {
        let changes = table.to_stream();
        changes.map(move |key, row| (format!("{label} {key}"), row.map(|row| format!("{row:?}")))).to(self.rows);
    }
}

impl Topology for School {
    fn build(self) -> Result<()> {
        let (pupils, classes) = (self.pupils.table(), self.classes.table());
        let rooms = pupils.left_join_on("room", &classes, |class| *class, |_, room| room.copied().unwrap_or(-1));
        let passed = self.marks.table().filter(|_, mark| *mark >= 25);
        self.write("listed", &rooms.left_join("listed", &passed, |room, mark| (*room, mark.copied())));

        let graded = rooms.join("graded", &passed, |room, mark| (*room, *mark));
        let by_room = || graded.group_by(|_, (room, _)| *room);
        self.write("size", &by_room().count("sizes").filter(|_, size| *size != 0));
        let totals = by_room().aggregate("totals", || 0_i64, |sum, row| *sum += row.1, |sum, row| *sum -= row.1);
        self.write("total", &totals.filter(|_, total| *total != 0));

        let both = self.pupils.stream().group_by_key().cogroup(self.marks.stream().group_by_key());
        let edits = both.aggregate(
            "edits",
            || (0_i64, 0_i64),
            |edits, change| match change {
                Either::Left(_) => edits.0 += 1,
                Either::Right(_) => edits.1 += 1,
            },
        );
        self.write("edits", &edits);
        Ok(())
    }
}

impl Scenario for School {
    type Outcome = BTreeMap<String, Option<String>>;

    fn script(input: &mut Script<Self>, rng: &mut Rng) {
        for _ in 0..100 {
            let (topic, keys, values) =
                [(Self::PUPILS, 12, 4), (Self::MARKS, 12, 100), (Self::CLASSES, 3, 4)][rng.usize(..3)];
            input.send(topic, rng.i64(0..keys), (rng.u8(..6) > 0).then(|| rng.i64(0..values)));
        }
    }

    /// Which rows existed for a moment depends on how tasks interleave.
    fn outcome(topics: &Topics<Self>) -> Self::Outcome {
        let mut rows = topics.last_by_key(Self::ROWS);
        rows.retain(|_, row| row.is_some());
        rows
    }
}

#[test]
fn filtered_regrouped_and_cogrouped_tables_survive_faults() {
    simulate::<School>();
}
