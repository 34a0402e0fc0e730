//! The default assignor: balanced by threads, sticky, and drawn to the warmest state.

use std::cmp::Reverse;

use super::{Family, Member, Owners, Replica, quota, standby};

/// The owners of each task, by family and partition.
pub(in crate::cluster) fn balanced(members: &[Member], families: &[Family], standbys: usize) -> Vec<Vec<Owners>> {
    let holders: Vec<Vec<_>> =
        families.iter().map(|family| family.replicas.iter().map(|it| it.iter().max().copied()).collect()).collect();
    let count = |holders: &Vec<Option<Replica>>| {
        let mut held = vec![0; members.len()];
        holders.iter().flatten().for_each(|holder| held[holder.member] += 1);
        held
    };
    let held: Vec<_> = holders.iter().map(count).collect();
    let quotas = quota::quotas(members, families, &held);
    let mut owners = Vec::new();
    for (index, (family, held)) in families.iter().zip(held).enumerate() {
        let holders = &holders[index];
        let targets = targets(family, holders, held, &quotas[index]).into_iter().enumerate();
        let place = |(partition, target): (usize, Option<usize>)| {
            target.map(|target| family.hand_over(partition, holders[partition], target)).unwrap_or_default()
        };
        owners.push(targets.map(place).collect());
    }
    standby::add(members, families, standbys, &mut owners);
    owners
}

/// Where each task belongs: with its holder, unless that has more than its quota.
fn targets(family: &Family, holders: &[Option<Replica>], mut held: Vec<usize>, quotas: &[usize]) -> Vec<Option<usize>> {
    let mut targets: Vec<_> = holders.iter().map(|holder| holder.map(|holder| holder.member)).collect();
    let mut offer = |partition: usize, to: usize, held: &mut [usize]| {
        let from = targets[partition];
        if held[to] < quotas[to] && from.is_none_or(|from| held[from] > quotas[from]) {
            from.inspect(|&from| held[from] -= 1);
            held[to] += 1;
            targets[partition] = Some(to);
        }
    };

    let mut copies: Vec<_> =
        (0..).zip(&family.replicas).flat_map(|(partition, it)| it.iter().map(move |copy| (copy, partition))).collect();
    copies.sort_unstable_by_key(|&copy| Reverse(copy));
    for (copy, partition) in copies {
        offer(partition, copy.member, &mut held);
    }

    // Runs of neighbouring partitions leave together. A process deals those in turn, so its workers stay even.
    let mut with_room = (0..quotas.len()).rev().peekable();
    for partition in (0..holders.len()).rev() {
        while with_room.next_if(|&member| held[member] >= quotas[member]).is_some() {}
        if let Some(&member) = with_room.peek() {
            offer(partition, member, &mut held);
        }
    }
    targets
}
