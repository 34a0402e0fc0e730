//! A task's part in a commit: flush, give the offsets, and hear that it has succeeded.

use super::Task;
use crate::broker::Committed;
use crate::error::Result;
use crate::record::Partition;
use crate::task::inputs::Input;
use crate::task::{Fault, Progress, Transaction};
use crate::time::{Clock, Now};

impl Task {
    /// Sends all that is held in memory downstream and to the changelogs. Returns the changelogs written.
    pub fn flush(&mut self, out: &mut Transaction) -> Result<Vec<Partition>, Fault> {
        self.guarded(|task| {
            let unflushed = &task.operators[std::mem::take(&mut task.flushed)..];
            unflushed.iter().try_for_each(|operator| operator.borrow_mut().flush(out))?;
            if let Some(keeper) = &mut task.timekeeper {
                keeper.report(&task.inputs, out)?;
            }
            let mut written = Vec::new();
            for (store, shard) in task.shards.iter_mut().filter(|(_, shard)| shard.is_dirty()) {
                let spec = task.services.blueprint.shape.store(*store);
                let flushed = match &spec.changelog {
                    Some(topic) => {
                        let changelog = Partition::new(topic.clone(), task.id.partition);
                        let flushed = shard.flush(&mut out.changelog(&changelog));
                        task.logged.push(*store);
                        written.push(changelog);
                        flushed
                    }
                    None => shard.flush(&mut |_| Ok(())),
                };
                flushed.map_err(|error| error.context(format_args!("cannot save the store `{}`", spec.name)))?;
            }
            Ok(written)
        })
    }

    /// The offsets to commit. The task counts them as its own at once: if the commit fails, it is dropped.
    pub fn stamp(&mut self, stamp: String) -> Result<Vec<(Partition, Committed)>> {
        let deadlines = self.scope.wall_deadlines.borrow().clone();
        let metadata = Progress::new(stamp, self.scope.now(Clock::Stream), deadlines, self.scope.watermarks.kept())
            .with_sweeps(&self.scope.sweeps.borrow())
            .encode()?;
        self.settled = self.inputs.iter().map(Input::position).collect();
        let committed = self.settled.iter().map(|&offset| Committed { offset, metadata: metadata.clone() });
        self.claim.committed = committed.clone().map(Some).collect();
        Ok(self.inputs.iter().map(|input| input.partition.clone()).zip(committed).collect())
    }

    /// The commit has succeeded. `ends` yields the end of each changelog that [`Task::flush`] returned.
    pub fn committed(&mut self, ends: &mut impl Iterator<Item = i64>, now: Now) -> Result<()> {
        (self.touched, self.was_crowded) = (false, false);
        self.scope.tallies.publish();
        self.inputs.iter_mut().for_each(|input| input.committed(now));
        let logged = std::mem::take(&mut self.logged);
        for (store, shard) in &mut self.shards {
            shard.committed(logged.contains(store).then(|| ends.next()).flatten(), now)?;
            if self.services.verify {
                // The cache would otherwise hide a lossy codec until the first restore.
                shard.forget_decoded()?;
            }
        }
        Ok(())
    }
}
