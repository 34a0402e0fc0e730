//! The assignors: pure functions from what members have to what they should run. Members are indexes.
//!
//! Each assignor only chooses where a task belongs. [`Family::hand_over`] decides when it goes there.

mod balanced;
mod quota;
mod sharded;
mod standby;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub(super) use self::balanced::balanced;
pub(super) use self::sharded::sharded;

/// A task without an owner may start this many changelog offsets behind its best copy, for the sake of balance.
const ACCEPTABLE_LAG: i64 = 10_000;

#[derive(Clone, Copy, Debug)]
pub(super) struct Member<'a> {
    pub threads: usize,
    /// Members of one zone are likely to fail together.
    pub zone: &'a str,
    /// So are members that have the same value for a tag.
    pub tags: &'a BTreeMap<String, String>,
}

/// The tasks of one sub-topology.
#[derive(Clone, Debug)]
pub(super) struct Family {
    /// By member: how many its build has, or `None` if its build lacks the sub-topology. Some member has it.
    pub logged_stores: Vec<Option<usize>>,
    /// By partition.
    pub replicas: Vec<Vec<Replica>>,
}

/// One member's copy of a task's state. The greater is the better.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Replica {
    pub standing: Standing,
    pub offsets: i64,
    pub member: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Standing {
    /// On disk, or still catching up.
    Behind,
    /// A standby that has reached the end of its changelogs.
    Warm,
    Active,
}

/// Where one task is. It is sent as a tuple, since a plan holds thousands.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Compact", into = "Compact")]
pub(super) struct Owners {
    pub active: Option<usize>,
    pub standbys: Vec<usize>,
    /// Follows the changelogs, and asks for the task once it is warm.
    pub successor: Option<usize>,
}

type Compact = (Option<usize>, Vec<usize>, Option<usize>);

impl From<Compact> for Owners {
    fn from((active, standbys, successor): Compact) -> Self {
        Self { active, standbys, successor }
    }
}

impl From<Owners> for Compact {
    fn from(owners: Owners) -> Self {
        (owners.active, owners.standbys, owners.successor)
    }
}

impl Family {
    fn can_run(&self, member: usize) -> bool {
        self.logged_stores[member].is_some()
    }

    fn is_logged_on(&self, member: usize) -> bool {
        self.logged_stores[member] > Some(0)
    }

    fn replica(&self, partition: usize, member: usize) -> Option<Replica> {
        self.replicas[partition].iter().find(|replica| replica.member == member).copied()
    }

    /// Gives the task to `target` if that needs no restore, and otherwise leaves it with `holder` meanwhile.
    fn hand_over(&self, partition: usize, holder: Option<Replica>, target: usize) -> Owners {
        let at = |member, successor| Owners { active: Some(member), standbys: Vec::new(), successor };
        let Some(holder) = holder.filter(|holder| holder.member != target) else { return at(target, None) };
        let is_running = holder.standing == Standing::Active;
        // In an upgrade that adds a store, going back to the old build would leave a gap in it.
        if is_running && self.logged_stores[target] < self.logged_stores[holder.member] {
            return at(holder.member, None);
        }
        let copy = self.replica(partition, target);
        let is_ready = !self.is_logged_on(target)
            || copy.is_some_and(|copy| copy.standing >= Standing::Warm)
            || (!is_running && holder.offsets - copy.map_or(0, |copy| copy.offsets) <= ACCEPTABLE_LAG);
        if is_ready { at(target, None) } else { at(holder.member, Some(target)) }
    }
}
