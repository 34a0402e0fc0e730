//! From an assignment to running tasks and warm standbys.
//!
//! An active task is first claimed: its stable offsets are read, which waits out its last owner's commit. Memory
//! that matches them, stamp and all, is kept. Otherwise the changelogs' ends are read, after the claim, and the
//! state is restored up to them. Each stage is a short call, so a takeover never holds up a revocation.

use std::collections::{BTreeMap, BTreeSet, VecDeque, btree_map};
use std::time::Duration;

use tracing::{debug, info};

use super::Worker;
use crate::broker::BrokerError;
use crate::cluster::{Assignment, Notice, Warmth};
use crate::error::Result;
use crate::record::TaskId;
use crate::store::Shard;
use crate::task::{Claim, Fault, Replica, Task};
use crate::time::{Now, Wake, millis};
use crate::topology::StoreId;

const RETRY: Duration = millis(20);
/// A standby this few offsets behind can take over without a pause that anybody would notice.
const WARM_LAG: i64 = 10_000;
/// Tasks opened, aimed or started in one step. Each costs a few calls to the broker, for which running tasks wait.
const OPENINGS: usize = 16;

#[derive(Default)]
pub(super) struct Takeover {
    /// Active tasks whose offsets have not been read yet. They do not run.
    unclaimed: VecDeque<TaskId>,
    /// One unstable offset fails a whole request, so after a failure tasks are claimed one at a time.
    claim_singly: bool,
    retry_claim_at: Duration,
    /// Active tasks that are restoring.
    claims: BTreeMap<TaskId, Claim>,
    replicas: BTreeMap<TaskId, Replica>,
    /// Standbys that have not been reported as warm.
    cold: BTreeSet<TaskId>,
}

impl Takeover {
    /// Forgets every claim and target. Replicas hold only committed state, so they stay.
    pub fn restart(&mut self, assignment: Option<&Assignment>) {
        let mut replicas = std::mem::take(&mut self.replicas);
        replicas.values_mut().for_each(Replica::forget_target);
        let unclaimed = assignment.iter().flat_map(|assignment| &assignment.active).copied().collect();
        let cold = assignment.iter().flat_map(|assignment| &assignment.standby).copied().collect();
        *self = Self { unclaimed, replicas, cold, ..Self::default() };
    }

    pub fn is_claimed(&self, task: TaskId) -> bool {
        !self.unclaimed.contains(&task)
    }

    pub fn whole_replicas(&mut self) -> impl Iterator<Item = (TaskId, &mut BTreeMap<StoreId, Shard>)> {
        self.replicas.iter_mut().filter_map(|(&task, replica)| Some((task, replica.once_whole()?)))
    }

    pub fn replicas(&self) -> impl Iterator<Item = &Replica> {
        self.replicas.values()
    }

    pub fn warmth(&self) -> impl Iterator<Item = Warmth> + '_ {
        self.replicas.iter().map(|(&task, replica)| Warmth { task, active: false, offsets: replica.offsets() })
    }

    pub fn keep_replicas(&mut self, keep: impl Fn(&TaskId) -> bool, now: Now) -> Result<()> {
        self.replicas.extract_if(.., |task, _| !keep(task)).try_for_each(|(_, replica)| replica.close(now))
    }
}

impl Worker {
    /// How many changelog offsets its active tasks have yet to restore, as far as it knows.
    pub fn restore_lag(&self) -> u64 {
        let Takeover { claims, replicas, .. } = &self.takeover;
        claims.keys().filter_map(|task| replicas.get(task)?.lag()).sum::<i64>().unsigned_abs()
    }

    pub(super) fn accept(&mut self, assignment: &Assignment, now: Now) -> Result<()> {
        let Assignment { active, standby, .. } = assignment;
        info!(worker = self.index, active = active.len(), standby = standby.len(), "tasks assigned");
        self.tasks.extract_if(.., |id, _| !active.contains(id)).try_for_each(|(_, task)| task.close(now))?;
        self.tasks.values_mut().for_each(|task| task.refit(&assignment.layout));
        self.takeover.keep_replicas(|id| active.contains(id) || standby.contains(id), now)?;
        self.takeover.restart(Some(assignment));
        self.clients.forget_topics();
        Ok(())
    }

    pub(super) fn take_over(&mut self, now: Now) -> Result<Wake, Fault> {
        let Takeover { unclaimed, claims, replicas, cold, .. } = &self.takeover;
        if unclaimed.is_empty() && claims.is_empty() && replicas.is_empty() && cold.is_empty() {
            return Ok(Wake::Never);
        }
        let Some(assignment) = self.assignment.take() else { return Ok(Wake::Never) };
        let wake = self.claim(&assignment, now).and_then(|wake| Ok(wake.min(self.follow(&assignment, now)?)));
        self.assignment = Some(assignment);
        wake
    }

    fn claim(&mut self, assignment: &Assignment, now: Now) -> Result<Wake, Fault> {
        let takeover = &mut self.takeover;
        if takeover.unclaimed.is_empty() {
            return Ok(Wake::Never);
        } else if now.uptime < takeover.retry_claim_at {
            return Ok(Wake::At(takeover.retry_claim_at));
        }
        // First, since a new writer ends the transaction that this worker's last life left open.
        self.clients.transaction()?;
        let count = if takeover.claim_singly { 1 } else { takeover.unclaimed.len() };
        let inputs = |&task| Claim::inputs(&self.services.blueprint.shape, &assignment.layout, task);
        let wanted: Vec<_> = takeover.unclaimed.iter().take(count).map(inputs).collect();
        let mut committed = match self.services.broker.admin().committed(&wanted.concat()) {
            Ok(committed) => committed.into_iter(),
            Err(BrokerError::Unavailable(reason)) => {
                debug!(worker = self.index, "waiting for stable offsets: {reason}");
                takeover.unclaimed.rotate_left(1);
                (takeover.claim_singly, takeover.retry_claim_at) = (true, now.uptime + RETRY);
                return Ok(Wake::At(takeover.retry_claim_at));
            }
            Err(error) => return Err(error.into()),
        };
        for (id, partitions) in takeover.unclaimed.drain(..count).zip(wanted) {
            let claim = Claim { committed: committed.by_ref().take(partitions.len()).collect(), partitions };
            if self.tasks.get(&id).is_some_and(|task| *task.claim() == claim) {
                continue;
            }
            self.tasks.remove(&id).map(|stale| stale.close(now)).transpose()?;
            takeover.claims.insert(id, claim);
        }
        Ok(Wake::Now)
    }

    fn follow(&mut self, assignment: &Assignment, now: Now) -> Result<Wake, Fault> {
        let (mut wake, mut openings) = (Wake::Never, 0);
        // Standbys wait while anything restores, since output is waiting for that.
        let restoring: Vec<_> = self.takeover.claims.keys().copied().collect();
        for &id in if restoring.is_empty() { &assignment.standby } else { &restoring } {
            if openings == OPENINGS {
                return Ok(Wake::Now);
            }
            let with_this_one = openings + 1;
            let replica = match self.takeover.replicas.entry(id) {
                btree_map::Entry::Occupied(entry) => entry.into_mut(),
                btree_map::Entry::Vacant(entry) => {
                    let Some(replica) = Replica::open(&self.services, &assignment.layout, id, now)? else {
                        wake = wake.min(Wake::At(now.uptime + RETRY));
                        continue;
                    };
                    openings = with_this_one;
                    entry.insert(replica)
                }
            };
            if replica.lag().is_none() {
                openings = with_this_one;
                replica.aim(&self.services, now)?;
            }
            replica.announce(!restoring.is_empty());
            if (restoring.is_empty() || replica.lag() != Some(0))
                && replica.follow(self.clients.changelogs(&assignment.layout)?, now)?
            {
                wake = Wake::Now;
            }
            replica.announce(!restoring.is_empty());
            wake = wake.min(replica.maintain(now)?);
            if replica.lag() != Some(0) {
                continue;
            }
            if !restoring.is_empty() {
                openings = with_this_one;
                self.activate(id, assignment, now)?;
                wake = Wake::Now;
            } else if self.takeover.cold.contains(&id) {
                // The changelogs have grown while it caught up.
                replica.aim(&self.services, now)?;
                if replica.lag() <= Some(WARM_LAG) {
                    self.takeover.cold.remove(&id);
                    self.notices.push(Notice::Warm { generation: assignment.member.generation, task: id });
                }
            }
        }
        Ok(wake)
    }

    fn activate(&mut self, id: TaskId, assignment: &Assignment, now: Now) -> Result<(), Fault> {
        let (Some(claim), Some(replica)) = (self.takeover.claims.remove(&id), self.takeover.replicas.remove(&id))
        else {
            return Ok(());
        };
        let mut task = Task::open(
            id,
            &self.services,
            &assignment.layout,
            claim,
            replica,
            self.clients.inputs(&assignment.layout)?,
            now,
        )?;
        if self.has_met_outage || self.services.blueprint.shape.dead_letters.is_some() {
            task.keep_undo_log();
        }
        task.start(self.clients.waker.clone(), self.clients.transaction()?)?;
        debug!(worker = self.index, task = %id, "running");
        self.tasks.insert(id, task);
        Ok(())
    }
}
