//! Standby replicas: in other zones first, then evenly, then where the state already is.

use std::cmp::Reverse;

use super::{Family, Member, Owners, Standing};

pub(super) fn add(members: &[Member], families: &[Family], wanted: usize, owners: &mut [Vec<Owners>]) {
    let is_logged = |family: &&Family| (0..members.len()).any(|member| family.is_logged_on(member));
    let tasks: usize = families.iter().filter(is_logged).map(|family| family.replicas.len()).sum();
    let wanted = wanted.min(members.len().saturating_sub(1));
    let threads = members.iter().map(|member| member.threads).sum::<usize>().max(1);
    // One over the even share, so that rounding never throws a warm copy away.
    let limits: Vec<_> = members.iter().map(|member| (tasks * wanted * member.threads).div_ceil(threads) + 1).collect();
    let closeness: Vec<Vec<_>> =
        members.iter().map(|member| members.iter().map(|other| shared_risks(member, other)).collect()).collect();
    let mut loads = vec![0; members.len()];

    // Copies that exist claim their places before new ones take them.
    for only_existing in [true, false] {
        for (family, owners) in families.iter().zip(&mut *owners).filter(|(family, _)| is_logged(family)) {
            for (partition, owners) in owners.iter_mut().enumerate() {
                while owners.standbys.len() < wanted {
                    let placed = || owners.active.iter().chain(&owners.standbys);
                    let rank = |&member: &usize| {
                        let copy =
                            family.replica(partition, member).map(|it| (it.standing.min(Standing::Warm), it.offsets));
                        let neighbours: usize = placed().map(|&other| closeness[member][other]).sum();
                        let load = (loads[member] << 16) / members[member].threads.max(1);
                        (neighbours, loads[member] >= limits[member], Reverse(copy), load)
                    };
                    let free = (0..members.len()).filter(|it| family.is_logged_on(*it) && !placed().any(|by| by == it));
                    let is_wanted = |&member: &usize| !only_existing || family.replica(partition, member).is_some();
                    let Some(member) = free.min_by_key(rank).filter(is_wanted) else { break };
                    owners.standbys.push(member);
                    loads[member] += 1;
                }
            }
        }
    }
}

fn shared_risks(one: &Member, other: &Member) -> usize {
    let tags = one.tags.iter().filter(|&(name, value)| other.tags.get(name) == Some(value));
    usize::from(one.zone == other.zone) + tags.count()
}
