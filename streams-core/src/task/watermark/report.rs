//! What a task tells the readers of its repartition topics about time. `docs/formats.md` describes the records.

use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tracing::warn;

use crate::broker::{Admin, Edge};
use crate::error::Result;
use crate::record::{MOST_PARTITIONS, Partition};
use crate::time::Timestamp;

const VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(in crate::task) struct Report {
    #[serde(rename = "v")]
    pub version: u32,
    /// Which of the operators that write the topic.
    pub writer: usize,
    pub task: i32,
    /// How many tasks that operator has.
    pub tasks: i32,
    pub watermark: Timestamp,
    /// The task sends nothing more unless its input grows beyond this. `None` if it makes no such promise.
    pub read: Option<Extent>,
}

impl Report {
    pub fn new(writer: usize, task: i32, tasks: i32) -> Self {
        Self { version: VERSION, writer, task, tasks, watermark: Timestamp::MIN, read: None }
    }

    pub fn decode(bytes: Option<&[u8]>) -> Result<Self> {
        let report: Self = serde_json::from_slice(bytes.ok_or("it has neither a key nor a value")?)?;
        match report.version {
            VERSION if report.is_sound() => Ok(report),
            VERSION => Err("it is a watermark whose partitions or offsets are out of range".into()),
            other => Err(format!("it is a watermark of version {other}; upgrade this program").into()),
        }
    }

    fn is_sound(&self) -> bool {
        let stretches = || self.read.iter().flat_map(|extent| &extent.0);
        (0..self.tasks).contains(&self.task)
            && self.tasks as usize <= MOST_PARTITIONS
            && stretches().all(|it| (0..it.partitions.end).contains(&it.partitions.start) && it.offsets >= 0)
            && stretches().map(|it| it.partitions.len()).sum::<usize>() <= MOST_PARTITIONS
    }
}

/// How far some partitions of the application's inputs have been read.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub(in crate::task) struct Extent(Vec<Stretch>);

/// No partition is read beyond its end, so a sum of positions tells whether all of them are at their ends.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Stretch {
    topic: String,
    partitions: Range<i32>,
    offsets: i64,
}

impl Extent {
    pub fn of<'a>(positions: impl Iterator<Item = (&'a Partition, i64)>) -> Self {
        let stretch = |(Partition { topic, number }, offsets): (&Partition, i64)| Stretch {
            topic: topic.to_string(),
            partitions: *number..number + 1,
            offsets,
        };
        Self(positions.map(stretch).collect())
    }

    /// Joins neighbouring partitions, so that its size does not grow with their number.
    pub fn union<'a>(extents: impl Iterator<Item = &'a Self>) -> Self {
        let mut all: Vec<_> = extents.flat_map(|extent| &extent.0).collect();
        all.sort_by_key(|it| (&it.topic, it.partitions.start, it.partitions.end, it.offsets));
        all.dedup_by_key(|it| (&it.topic, &it.partitions));
        let mut joined = Vec::<Stretch>::new();
        for next in all {
            match joined.last_mut() {
                Some(last) if last.topic == next.topic && last.partitions.end == next.partitions.start => {
                    (last.partitions.end, last.offsets) =
                        (next.partitions.end, last.offsets.saturating_add(next.offsets));
                }
                _ => joined.push(next.clone()),
            }
        }
        Self(joined)
    }

    /// Leaves out the topics that no longer exist.
    pub fn forget_deleted(&mut self, admin: &dyn Admin) {
        let Ok(found) = admin.describe(&Vec::from_iter(self.0.iter().map(|it| &*it.topic))) else { return };
        let mut found = found.into_iter();
        self.0.retain(|_| found.next().flatten().is_some());
    }

    /// Asks the broker which of these reach the ends of their partitions, open transactions included.
    /// `None` if it cannot say, which only puts the watermark off.
    pub fn are_whole(extents: &[&Self], admin: &dyn Admin) -> Option<Vec<bool>> {
        let mut partitions = Vec::new();
        for Stretch { topic, partitions: numbers, .. } in extents.iter().flat_map(|extent| &extent.0) {
            let topic: Arc<str> = topic.as_str().into();
            partitions.extend(numbers.clone().map(|number| Partition::new(topic.clone(), number)));
        }
        partitions.sort();
        partitions.dedup();
        let ends = if partitions.is_empty() { Ok(Vec::new()) } else { admin.offsets(&partitions, Edge::End) };
        let ends = ends.inspect_err(|error| warn!(%error, "cannot tell whether an input is idle")).ok()?;
        let is_whole = |Stretch { topic, partitions: numbers, offsets }: &Stretch| {
            let first = partitions.partition_point(|it| (&*it.topic, it.number) < (topic, numbers.start));
            ends[first..][..numbers.len()].iter().sum::<i64>() <= *offsets
        };
        Some(extents.iter().map(|extent| extent.0.iter().all(is_whole)).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn version_1_keeps_opening() -> Result<()> {
        let stored = r#"{"v":1,"writer":0,"task":2,"tasks":4,"watermark":999,"read":[{"topic":"in","partitions":{"start":2,"end":3},"offsets":17}]}"#;
        let read = Some(Extent::of([(&Partition::new("in", 2), 17)].into_iter()));
        let report = Report { watermark: Timestamp(999), read, ..Report::new(0, 2, 4) };
        assert_eq!(serde_json::to_string(&report)?, stored);
        assert_eq!(Report::decode(Some(stored.as_bytes()))?, report);
        Ok(())
    }

    #[test]
    fn a_union_joins_neighbours_and_keeps_the_lower_of_two_positions() {
        let at = |number, offset| Extent::of([(&Partition::new("in", number), offset)].into_iter());
        let Extent(union) = Extent::union([at(1, 5), at(0, 7), at(1, 3), at(3, 1)].iter());
        let union: Vec<_> = union.into_iter().map(|stretch| (stretch.partitions, stretch.offsets)).collect();
        assert_eq!(union, [(0..2, 10), (3..4, 1)]);
    }

    const TWO_STRETCHES: &str = r#"{"v":1,"writer":0,"task":2,"tasks":4,"watermark":999,"read":[
    {"topic":"in","partitions":{"start":0,"end":2},"offsets":3},{"topic":"in","partitions":{"start":2,"end":3},"offsets":17}]}"#;

    #[test]
    fn a_report_of_too_many_partitions_is_refused() {
        for (usual, past) in [(r#""tasks":4"#, r#""tasks":100001"#), (r#""end":3"#, r#""end":100001"#)] {
            let error = Report::decode(Some(TWO_STRETCHES.replace(usual, past).as_bytes())).unwrap_err();
            assert!(error.to_string().contains("out of range"), "{error}");
        }
    }

    #[test]
    fn fuzz_a_report_that_is_read_can_be_acted_on() {
        use crate::task::watermark::origins::{Name, Origins};
        use crate::time::secs;

        let broker = crate::broker::Embedded::new();
        broker.create_topic("in", 3);
        let admin = broker.connect(&crate::config::Settings::new("app"));
        streams_fuzz::bytes(&[TWO_STRETCHES], |bytes| {
            let Ok(report) = Report::decode(Some(bytes)) else { return };
            assert_eq!(Report::decode(Some(&serde_json::to_vec(&report).unwrap())).unwrap(), report);
            let mut origins = Origins::new(secs(1), false);
            origins.hear_report(0, report.clone(), secs(0));
            for task in (0..report.tasks).filter(|task| *task != report.task) {
                origins.hear(
                    Name::Upstream { input: 0, writer: report.writer, task },
                    Timestamp(5000),
                    Some(Extent::default()),
                    secs(9),
                );
            }
            origins.skip_idle(Timestamp::MIN, secs(9), &*admin);
            assert!(origins.lowest().0 >= report.watermark.min(Timestamp(5000)));
            assert_eq!(origins.read().is_some(), report.read.is_some());
        });
    }
}
