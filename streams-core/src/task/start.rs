//! Where a task resumes: its committed offsets, checked against what the topics still hold.

use tracing::warn;

use super::progress::Progress;
use super::{Fault, Services};
use crate::broker::{Committed, Edge};
use crate::cluster::Layout;
use crate::component::Scope;
use crate::config::{Guarantee, OffsetReset};
use crate::error::{Error, Result};
use crate::record::{Partition, TaskId};
use crate::time::Timestamp;
use crate::topology::Shape;

/// A task's inputs and their stable committed offsets, read after the task was assigned.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Claim {
    pub partitions: Vec<Partition>,
    pub committed: Vec<Option<Committed>>,
}

/// Where to read one input from.
pub(super) struct Start {
    pub offset: i64,
    /// Whether it has to be committed, since a restart would choose another.
    pub chosen: bool,
}

impl Claim {
    /// A task's input partitions, in the order that breaks ties between them.
    pub fn inputs(shape: &Shape, layout: &Layout, task: TaskId) -> Vec<Partition> {
        let sources = shape.subtopologies[task.subtopology].sources.iter();
        let present = sources.flat_map(|&it| layout.topics_of(shape, it)).filter(|&(_, count)| task.partition < count);
        present.map(|(topic, _)| Partition::new(topic, task.partition)).collect()
    }

    /// Sets the task's clocks as they were at its last commit.
    pub(super) fn resume_clocks(&self, scope: &Scope) -> Result<()> {
        for (partition, committed) in self.partitions.iter().zip(&self.committed) {
            let metadata = committed.as_ref().map_or("", |committed| &committed.metadata);
            if let Some(progress) = Progress::decode(metadata).map_err(|error| error.context(partition))? {
                scope.time.stream.update(|time| time.max(progress.stream_time.unwrap_or(Timestamp::MIN)));
                scope.restored_deadlines.borrow_mut().extend(progress.deadlines);
                scope.watermarks.restore(progress.watermarks);
                scope.restored_sweeps.borrow_mut().extend(progress.sweeps);
            }
        }
        Ok(())
    }

    pub(super) fn starts(&self, services: &Services) -> Result<Vec<Start>, Fault> {
        let (admin, blueprint) = (services.broker.admin(), &services.blueprint);
        let firsts = admin.offsets(&self.partitions, Edge::Start)?;
        let ends = admin.offsets(&self.partitions, Edge::End)?;
        let mut starts = Vec::new();
        for (index, partition) in self.partitions.iter().enumerate() {
            let (first, end) = (firsts[index], ends[index]);
            let committed = self.committed[index].as_ref().map(|committed| committed.offset);
            if let Some(offset) = committed.filter(|offset| (first..=end).contains(offset)) {
                starts.push(Start { offset, chosen: false });
                continue;
            }
            if committed.is_some() {
                self.confirm(services)?;
            }
            let internal = blueprint.shape.is_repartition(&partition.topic);
            // Without transactions a delayed commit can take an offset back, below what has been done and purged.
            if internal && blueprint.settings.guarantee == Guarantee::AtLeastOnce && committed < Some(first) {
                starts.push(Start { offset: first, chosen: committed.is_some() });
                continue;
            }
            let own = blueprint.shape.inputs.offset_resets.get(blueprint.shape.source_name(&partition.topic));
            let policy = if internal { OffsetReset::Unset } else { *own.unwrap_or(&blueprint.settings.offset_reset) };
            let gap = committed.map(|offset| {
                format!("{partition} holds offsets {first} to {end}, but processing had reached {offset}")
            });
            let offset = match (policy, &gap) {
                (OffsetReset::Unset, None) | (OffsetReset::Earliest, _) => first,
                (OffsetReset::Latest, _) => end,
                (OffsetReset::Fail, None) => {
                    let why = format!("{partition} has no committed offset, and `auto.offset.reset` is `none`");
                    return Err(Error::from(why).into());
                }
                (OffsetReset::Unset | OffsetReset::Fail, Some(gap)) => {
                    let remedy = match internal {
                        true => "process the input afresh with the `reset` command",
                        false => "to accept the loss, set `auto.offset.reset` to `earliest` or `latest`",
                    };
                    return Err(Error::from(format!("{gap}: records were deleted, or the topic was; {remedy}")).into());
                }
            };
            if let Some(gap) = &gap {
                warn!("{gap}; carrying on from {offset}, as `auto.offset.reset` says");
            }
            starts.push(Start { offset, chosen: gap.is_some() || policy == OffsetReset::Latest });
        }
        Ok(starts)
    }

    /// Call before acting on something that looks lost: it may be only that the task has moved on elsewhere.
    pub(super) fn confirm(&self, services: &Services) -> Result<(), Fault> {
        if services.broker.admin().committed(&self.partitions)? == self.committed {
            Ok(())
        } else {
            Err(Fault::Recover("another instance has committed one of this worker's tasks".into()))
        }
    }
}
