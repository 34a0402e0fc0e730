//! From every member's report to one plan, and from the plan to one member's share.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::assign::{self, Family, Member, Replica};
use super::records::{Identity, Offer, Placement, Plan, Report};
use crate::record::TaskId;
use crate::topology::{Shape, Subtopology};

/// A sub-topology's name in reports and plans.
pub(super) fn source_names(shape: &Shape, part: &Subtopology) -> Vec<String> {
    let mut names: Vec<_> = part.sources.iter().map(|&id| shape.topic(id).name.to_string()).collect();
    names.sort_unstable();
    names
}

pub(super) fn plan(generation: i32, mut reports: Vec<&Report>, standbys: usize) -> Plan {
    // Member ids change at every restart, and ties should fall the same way in every generation.
    reports.sort_by_key(|report| &report.member.instance);
    let members: Vec<_> =
        reports.iter().map(|it| Member { threads: it.member.threads, zone: &it.zone, tags: &it.tags }).collect();
    let offers = compatible_offers(&reports);
    let families: Vec<_> = offers.values().map(|offers| family(offers, members.len())).collect();
    let owners = match shards(&reports) {
        Some(shards) => assign::sharded(&shards, &families, standbys),
        None => assign::balanced(&members, &families, standbys),
    };
    let placement = |(sources, tasks): (&[String], _)| Placement { sources: sources.to_vec(), tasks };
    Plan {
        generation,
        members: reports.iter().map(|report| report.member.clone()).collect(),
        subtopologies: offers.into_keys().zip(owners).map(placement).collect(),
    }
}

/// The sub-topologies to run, each with the members that offer it. Builds may group the same topics differently,
/// and a partition must have one reader, so of two that overlap only the more widely offered runs.
fn compatible_offers<'a>(reports: &[&'a Report]) -> BTreeMap<&'a [String], Vec<(usize, &'a Offer)>> {
    let mut offers = BTreeMap::<_, Vec<_>>::new();
    for (member, report) in reports.iter().enumerate() {
        for offer in &report.subtopologies {
            offers.entry(&offer.sources[..]).or_default().push((member, offer));
        }
    }
    let mut by_support: Vec<_> = offers.into_iter().collect();
    by_support.sort_by_key(|(_, offers)| Reverse(offers.len()));
    let mut taken = BTreeSet::new();
    by_support.retain(|(sources, offers)| {
        let topics = sources.iter().chain(offers.iter().flat_map(|&(_, offer): &(_, &'a Offer)| &offer.matched));
        let is_free = !topics.clone().any(|topic| taken.contains(topic));
        if is_free {
            taken.extend(topics);
        }
        is_free
    });
    by_support.into_iter().collect()
}

fn family(offers: &[(usize, &Offer)], members: usize) -> Family {
    // A member that has yet to notice new partitions asks for another generation when it does.
    let partitions = offers.iter().map(|(_, offer)| offer.partitions).min().unwrap_or(0);
    let mut family = Family { logged_stores: vec![None; members], replicas: vec![Vec::new(); partitions] };
    for &(member, offer) in offers {
        family.logged_stores[member] = Some(offer.logged_stores);
        for &(partition, standing, offsets) in offer.state.iter().filter(|state| state.0 < partitions) {
            family.replicas[partition].push(Replica { standing, offsets, member });
        }
    }
    family
}

/// The member at each shard, if all agree that there are shards, and how many.
fn shards(reports: &[&Report]) -> Option<Vec<Option<usize>>> {
    let count = reports.iter().find_map(|report| report.shard)?.count;
    if !reports.iter().all(|report| report.shard.is_some_and(|shard| shard.count == count && shard.index < count)) {
        tracing::warn!("the instances differ in `static.shards`, so tasks are balanced between them until they agree");
        return None;
    }
    let mut shards = vec![None; count];
    for (member, report) in reports.iter().enumerate() {
        let index = report.shard?.index;
        if *shards[index].get_or_insert(member) != member {
            tracing::warn!(idle = report.member.instance, "two instances have `static.shard={index}`");
        }
    }
    Some(shards)
}

/// One member's part of a plan.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Share {
    pub active: Vec<TaskId>,
    pub standby: Vec<TaskId>,
    /// The standbys that it is to take over once they are warm.
    pub warming: BTreeSet<TaskId>,
}

/// `None` if the plan does not name the member.
pub(super) fn share(plan: &Plan, member_id: &str, shape: &Shape) -> Option<Share> {
    let me = plan.members.iter().position(|member| member.member_id == member_id)?;
    let mut share = Share::default();
    for (subtopology, part) in shape.subtopologies.iter().enumerate() {
        let sources = source_names(shape, part);
        let Some(placement) = plan.subtopologies.iter().find(|it| it.sources == sources) else { continue };
        for (partition, owners) in (0..).zip(&placement.tasks) {
            let task = TaskId { subtopology, partition };
            if owners.active == Some(me) {
                share.active.push(task);
            } else if owners.successor == Some(me) {
                share.standby.push(task);
                share.warming.insert(task);
            } else if owners.standbys.contains(&me) {
                share.standby.push(task);
            }
        }
    }
    Some(share)
}

/// The instances and workers of the last plan that are not in the new one, if this member is the first survivor.
pub(super) fn departed_workers<'a>(
    before: &'a [Identity],
    now: &[Identity],
    member_id: &str,
) -> impl Iterator<Item = (&'a str, usize)> {
    let survivor = now.iter().find(|member| before.iter().any(|old| old.member_id == member.member_id));
    let before = if survivor.is_some_and(|it| it.member_id == member_id) { before } else { &[] };
    before.iter().flat_map(|old| {
        let kept = now.iter().find(|member| member.instance == old.instance).map_or(0, |member| member.threads);
        (kept..old.threads).map(|worker| (&*old.instance, worker))
    })
}

#[cfg(test)]
mod tests;
