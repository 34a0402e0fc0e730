//! Static partitioning: a task's place follows from its partition alone, so clients can route without asking.

use super::{Family, Owners};

/// A partition belongs on shard `partition % shards`, and its standby half way round the ring. While the first
/// is away the second runs it, and while both are it waits. `shards` gives the member at each shard.
pub(in crate::cluster) fn sharded(shards: &[Option<usize>], families: &[Family], standbys: usize) -> Vec<Vec<Owners>> {
    let place = |family: &Family, partition: usize| {
        let at = |shard: usize| shards[shard % shards.len()].filter(|&member| family.can_run(member));
        let home = at(partition);
        let spare = at(partition + shards.len() / 2).filter(|_| standbys > 0);
        let Some(target) = home.or(spare) else { return Owners::default() };
        let holder = [home, spare].into_iter().filter_map(|member| family.replica(partition, member?)).max();
        let mut owners = family.hand_over(partition, holder, target);
        let active = owners.active;
        owners.standbys.extend(spare.filter(|&spare| Some(spare) != active && family.is_logged_on(spare)));
        owners
    };
    families.iter().map(|family| (0..family.replicas.len()).map(|it| place(family, it)).collect()).collect()
}
