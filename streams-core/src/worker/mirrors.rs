//! Keeping the mirrors of queried stores in the showcase, each with its standing.

use super::Worker;
use crate::error::Result;
use crate::record::TaskId;
use crate::store::{Shard, Standing};
use crate::topology::StoreId;

#[derive(Default)]
pub(super) struct Mirrors {
    wanted: Vec<StoreId>,
    /// Whether a mirror cannot start before the next commit.
    pub await_commit: bool,
}

impl Worker {
    /// Whether every active task that it was given is running.
    pub fn is_ready(&self) -> bool {
        let is_running = |id: &TaskId| self.tasks.contains_key(id) && self.takeover.is_claimed(*id);
        self.orders.is_empty() && self.assignment.as_ref().is_some_and(|it| it.active.iter().all(is_running))
    }

    pub(super) fn show_stores(&mut self) -> Result<()> {
        let (blueprint, Mirrors { wanted, await_commit }) = (&self.services.blueprint, &mut self.mirrors);
        blueprint.showcase.refresh(wanted);
        if wanted.is_empty() {
            return Ok(());
        }
        let show = |id: TaskId, store, shard: &mut Shard, standing| -> Result<bool> {
            if let Some(mirror) = shard.reflect(standing)? {
                blueprint.showcase.show(self.index, store, id.partition, mirror);
            }
            Ok(shard.is_mirrored())
        };
        *await_commit = false;
        for (&id, task) in &mut self.tasks {
            // Between generations, another instance may already be committing the task.
            let is_current = self.assignment.is_some() && self.takeover.is_claimed(id);
            for (&store, shard) in task.shards_mut().iter_mut().filter(|(store, _)| wanted.contains(store)) {
                *await_commit |= !show(id, store, shard, if is_current { Standing::Current } else { Standing::Stale })?;
            }
        }
        for (id, shards) in self.takeover.whole_replicas() {
            let is_shown =
                |store: &StoreId| wanted.contains(store) && blueprint.shape.store(*store).changelog.is_some();
            for (&store, shard) in shards.iter_mut().filter(|(store, _)| is_shown(store)) {
                show(id, store, shard, Standing::Stale)?;
            }
        }
        blueprint.showcase.heed(self.index, if *await_commit { 0 } else { wanted.len() });
        Ok(())
    }
}
