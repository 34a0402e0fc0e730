use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

static NO_TAGS: BTreeMap<String, String> = BTreeMap::new();
const ZONES: [&str; 3] = ["a", "b", "c"];

#[derive(Clone, Debug)]
struct Group {
    members: Vec<Member<'static>>,
    families: Vec<Family>,
    standbys: usize,
}

impl Group {
    /// Members of one thread each, in turn in each zone, that have no state.
    fn new(members: usize, partitions: &[usize], standbys: usize) -> Self {
        let family = |&count| Family { logged_stores: vec![Some(1); members], replicas: vec![Vec::new(); count] };
        Self {
            members: ZONES
                .into_iter()
                .cycle()
                .take(members)
                .map(|zone| Member { threads: 1, zone, tags: &NO_TAGS })
                .collect(),
            families: partitions.iter().map(family).collect(),
            standbys,
        }
    }

    fn assign(&self) -> Vec<Vec<Owners>> {
        balanced(&self.members, &self.families, self.standbys)
    }

    /// Runs the plan until every copy is warm.
    fn obey(&mut self, plan: &[Vec<Owners>]) {
        for (replicas, owners) in self.families.iter_mut().flat_map(|it| &mut it.replicas).zip(plan.iter().flatten()) {
            let copy = |standing, member| Replica { standing, offsets: 1_000_000, member };
            let spare = owners.successor.iter().filter(|successor| !owners.standbys.contains(successor));
            *replicas = owners.standbys.iter().chain(spare).map(|&member| copy(Standing::Warm, member)).collect();
            replicas.extend(owners.active.map(|member| copy(Standing::Active, member)));
        }
    }

    fn settle(&mut self) -> Vec<Vec<Owners>> {
        let mut last = Vec::new();
        for _ in 0..6 {
            let plan = self.assign();
            if plan == last {
                return plan;
            }
            self.obey(&plan);
            last = plan;
        }
        panic!("tasks keep moving: {self:?}");
    }

    fn join(&mut self) {
        self.members.push(Member { threads: 1, zone: ZONES[self.members.len() % ZONES.len()], tags: &NO_TAGS });
        self.families.iter_mut().for_each(|family| family.logged_stores.push(Some(1)));
    }

    fn lose_last(&mut self) {
        self.members.pop();
        for family in &mut self.families {
            family.logged_stores.pop();
            family.replicas.iter_mut().for_each(|copies| copies.retain(|copy| copy.member < self.members.len()));
        }
    }
}

fn count(tasks: &[Owners], member: usize) -> usize {
    tasks.iter().filter(|owners| owners.active == Some(member)).count()
}

fn moves(before: &[Vec<Owners>], after: &[Vec<Owners>]) -> usize {
    before.iter().flatten().zip(after.iter().flatten()).filter(|(before, after)| before.active != after.active).count()
}

/// Members of any size, with any state. With `mixed_builds`, they differ in sub-topologies and stores too.
fn any_group(mixed_builds: bool) -> impl Strategy<Value = Group> {
    (1..8usize, prop::collection::vec(1..14usize, 1..5), 0..3usize, any::<u64>()).prop_map(
        move |(members, partitions, standbys, seed)| {
            let (mut group, mut rng) = (Group::new(members, &partitions, standbys), fastrand::Rng::with_seed(seed));
            let most_threads = rng.usize(1..5);
            group.members.iter_mut().for_each(|member| member.threads = rng.usize(1..=most_threads));
            for family in &mut group.families {
                family.logged_stores.fill(Some(rng.usize(0..2)));
                if mixed_builds {
                    family.logged_stores[1..].fill_with(|| rng.bool().then(|| rng.usize(0..3)));
                }
                for partition in 0..family.replicas.len() {
                    for member in 0..members {
                        let standing = [Standing::Behind, Standing::Warm, Standing::Active].get(rng.usize(0..8));
                        if let Some(&standing) = standing.filter(|_| family.can_run(member)) {
                            family.replicas[partition].push(Replica { standing, offsets: rng.i64(0..50_000), member });
                        }
                    }
                }
            }
            group
        },
    )
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn every_task_has_one_able_owner_and_distinct_standbys(group in any_group(true)) {
        for (family, tasks) in group.families.iter().zip(group.assign()) {
            prop_assert_eq!(tasks.len(), family.replicas.len());
            for Owners { active, standbys, successor } in tasks {
                prop_assert!(active.is_some_and(|member| family.can_run(member)) && active != successor);
                let able = |member: &usize| family.is_logged_on(*member) && Some(*member) != active;
                prop_assert!(standbys.iter().chain(&successor).all(able));
                let distinct = std::collections::BTreeSet::from_iter(&standbys).len();
                let possible = group.standbys.min((0..group.members.len()).filter(able).count());
                prop_assert_eq!((distinct, standbys.len()), (possible, possible));
            }
        }
    }

    #[test]
    fn a_running_task_moves_only_to_warm_state_and_never_loses_a_store(group in any_group(true)) {
        for (family, tasks) in group.families.iter().zip(group.assign()) {
            for (partition, owners) in tasks.iter().enumerate() {
                let running = family.replicas[partition].iter().max().filter(|it| it.standing == Standing::Active);
                if let (Some(from), Some(to)) = (running, owners.active) {
                    let is_warm = family.replica(partition, to).is_some_and(|copy| copy.standing >= Standing::Warm);
                    prop_assert!(is_warm || !family.is_logged_on(to));
                    prop_assert!(family.logged_stores[to] >= family.logged_stores[from.member]);
                }
            }
        }
    }

    #[test]
    fn an_orphan_starts_near_its_best_copy(group in any_group(false)) {
        for (family, tasks) in group.families.iter().zip(group.assign()).filter(|(it, _)| it.is_logged_on(0)) {
            for (partition, owners) in tasks.iter().enumerate() {
                let best = family.replicas[partition].iter().map(|copy| copy.offsets).max().unwrap_or(0);
                let is_near = match owners.active.and_then(|member| family.replica(partition, member)) {
                    Some(copy) if copy.standing >= Standing::Warm => true,
                    _ if family.replicas[partition].iter().any(|copy| copy.standing >= Standing::Warm) => continue,
                    copy => best - copy.map_or(0, |copy| copy.offsets) <= ACCEPTABLE_LAG,
                };
                prop_assert!(is_near);
            }
        }
    }

    #[test]
    fn plans_settle_with_each_share_rounded_up_or_down(mut group in any_group(false)) {
        let plan = group.settle();
        let threads: usize = group.members.iter().map(|member| member.threads).sum();
        for tasks in &plan {
            prop_assert!(tasks.iter().all(|owners| owners.successor.is_none()));
            for (index, member) in group.members.iter().enumerate() {
                let share = tasks.len() * member.threads;
                prop_assert!((share / threads..=share.div_ceil(threads)).contains(&count(tasks, index)));
            }
        }
        if group.members.iter().all(|member| member.threads == group.members[0].threads) {
            let totals = || (0..group.members.len()).map(|member| count(&plan.concat(), member));
            prop_assert!(totals().max() <= totals().min().map(|least| least + 1));
        }
    }

    #[test]
    fn plans_of_mixed_builds_settle(mut group in any_group(true)) {
        prop_assert!(group.settle().iter().flatten().all(|owners| owners.successor.is_none()));
    }

    #[test]
    fn a_newcomer_takes_only_its_share(members in 1..8usize, partitions in 1..40usize, standbys in 0..3usize) {
        let mut group = Group::new(members, &[partitions], standbys);
        let before = group.settle();
        group.join();
        prop_assert_eq!(moves(&before, &group.assign()), 0);
        let after = group.settle();
        prop_assert_eq!(moves(&before, &after), count(&after[0], members));
    }

    #[test]
    fn a_lost_members_tasks_go_to_their_standbys(members in 2..8usize, partitions in prop::collection::vec(1..14usize, 1..4)) {
        let mut group = Group::new(members, &partitions, 1);
        let before = group.settle();
        group.lose_last();
        for (before, after) in before.iter().flatten().zip(group.assign().iter().flatten()) {
            if before.active == Some(members - 1) {
                prop_assert_eq!(after.active, Some(before.standbys[0]));
            }
        }
    }

    #[test]
    fn standbys_avoid_their_tasks_zone(members in 3..10usize, partitions in 1..30usize) {
        let mut group = Group::new(members, &[partitions], 2);
        for owners in group.settle().concat() {
            let mut zones: Vec<_> = owners.standbys.iter().chain(&owners.active).map(|&it| group.members[it].zone).collect();
            zones.sort_unstable();
            prop_assert_eq!(zones, ZONES);
        }
    }
}

#[test]
fn shards_own_partitions_by_remainder_with_standbys_half_way_round() {
    let group = Group::new(4, &[8], 1);
    let owners = |shards: &[Option<usize>], standbys| -> Vec<_> {
        sharded(shards, &group.families, standbys).concat().into_iter().map(|it| (it.active, it.standbys)).collect()
    };
    let all = owners(&[Some(0), Some(1), Some(2), Some(3)], 1);
    assert_eq!(all[..4], [(Some(0), vec![2]), (Some(1), vec![3]), (Some(2), vec![0]), (Some(3), vec![1])]);
    assert_eq!(all[..4], all[4..]);
    let without_first = [None, Some(1), Some(2), Some(3)];
    assert_eq!(owners(&without_first, 1)[..3], [(Some(2), vec![]), (Some(1), vec![3]), (Some(2), vec![])]);
    assert_eq!(owners(&without_first, 0)[..2], [(None, vec![]), (Some(1), vec![])]);
}

#[test]
fn a_returning_shard_warms_up_before_it_takes_its_tasks_back() {
    let (mut group, both) = (Group::new(2, &[1], 1), [Some(0), Some(1)]);
    group.obey(&sharded(&[None, Some(1)], &group.families, 1));
    let warming = sharded(&both, &group.families, 1);
    assert_eq!(warming, [[Owners { active: Some(1), standbys: vec![], successor: Some(0) }]]);
    group.obey(&warming);
    assert_eq!(sharded(&both, &group.families, 1), [[Owners { active: Some(0), standbys: vec![1], successor: None }]]);
}

#[test]
fn standbys_differ_from_their_task_in_every_tag() {
    let places = [("a", "1"), ("a", "2"), ("b", "1"), ("b", "2")];
    let tags = places.map(|(zone, cluster)| [("zone".into(), zone.into()), ("cluster".into(), cluster.into())].into());
    let mut group = Group::new(4, &[12], 1);
    for ((member, tags), host) in group.members.iter_mut().zip(&*Vec::from(tags).leak()).zip(["w", "x", "y", "z"]) {
        (member.tags, member.zone) = (tags, host);
    }
    for owners in group.settle().concat() {
        assert_eq!(owners.standbys, [3 - owners.active.unwrap()]);
    }
}
