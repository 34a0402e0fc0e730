use std::time::Instant;

use super::*;
use crate::cluster::assign::{Owners, Standing};
use crate::cluster::records::{self, Control};

fn identity(name: &str, threads: usize) -> Identity {
    Identity { member_id: format!("{name}-id"), instance: name.to_owned(), threads, endpoint: None, shard: None }
}

/// Each sub-topology's sources and partitions.
fn report(name: &str, parts: &[(&[&str], usize)]) -> Report {
    let offer = |&(sources, partitions): &(&[&str], usize)| Offer {
        matched: Vec::new(),
        sources: sources.iter().map(|&name| name.to_owned()).collect(),
        partitions,
        logged_stores: 1,
        state: Vec::new(),
    };
    let subtopologies = parts.iter().map(offer).collect();
    Report {
        generation: 7,
        member: identity(name, 1),
        zone: name.to_owned(),
        tags: BTreeMap::new(),
        shard: None,
        subtopologies,
    }
}

fn actives(reports: &[Report]) -> Vec<(String, Vec<usize>)> {
    let owners = |tasks: Vec<Owners>| tasks.into_iter().filter_map(|owners| owners.active).collect();
    let plan = plan(7, reports.iter().collect(), 0);
    plan.subtopologies.into_iter().map(|it| (it.sources.join("+"), owners(it.tasks))).collect()
}

#[test]
fn builds_that_group_topics_differently_never_share_a_partition() {
    let apart = |name| report(name, &[(&["a"], 2), (&["b"], 2)]);
    let joined = |name| report(name, &[(&["a", "b"], 2), (&["c"], 2)]);
    assert_eq!(
        actives(&[apart("x"), apart("y"), joined("z")]),
        [("a".into(), vec![0, 1]), ("b".into(), vec![0, 1]), ("c".into(), vec![2, 2])]
    );
    assert_eq!(
        actives(&[apart("x"), joined("y"), joined("z")]),
        [("a+b".into(), vec![1, 2]), ("c".into(), vec![1, 2])]
    );
}

#[test]
fn builds_with_different_patterns_never_share_a_topic() {
    let reading = |name, pattern, topic: &str| {
        let mut report = report(name, &[(&[pattern], 2)]);
        report.subtopologies[0].matched.push(topic.into());
        report
    };
    let reports = [reading("x", "/a.*/", "a1"), reading("y", "/a.*/", "a1"), reading("z", "/a./", "a1")];
    assert_eq!(actives(&reports), [("/a.*/".into(), vec![0, 1])]);
    assert_eq!(actives(&[reading("x", "/a.*/", "a1"), reading("y", "/b.*/", "b1")]).len(), 2);
}

#[test]
fn new_partitions_wait_until_every_member_knows_of_them() {
    assert_eq!(actives(&[report("x", &[(&["a"], 4)]), report("y", &[(&["a"], 2)])]), [("a".into(), vec![0, 1])]);
}

#[test]
fn only_the_first_survivor_ends_abandoned_transactions() {
    let before = [identity("a", 2), identity("c", 1), identity("d", 3)];
    let now = [identity("b", 1), identity("c", 1), identity("d", 2)];
    assert_eq!(Vec::from_iter(departed_workers(&before, &now, "c-id")), [("a", 0), ("a", 1), ("d", 2)]);
    assert_eq!(departed_workers(&before, &now, "d-id").count(), 0);
}

#[test]
fn version_1_keeps_opening() {
    let mut sent = report("x", &[(&["a"], 2)]);
    sent.subtopologies[0].state.push((1, Standing::Warm, 40));
    let answer = plan(7, vec![&sent], 0);
    let stored = [
        r#"[1,{"report":{"generation":7,"member":{"member_id":"x-id","instance":"x","threads":1},"zone":"x","shard":null,"subtopologies":[{"sources":["a"],"partitions":2,"logged_stores":1,"state":[[1,"warm",40]]}]}}]"#,
        r#"[1,{"plan":{"generation":7,"members":[{"member_id":"x-id","instance":"x","threads":1}],"subtopologies":[{"sources":["a"],"tasks":[[0,[],null],[0,[],null]]}]}}]"#,
    ];
    for (control, stored) in [Control::Report(sent), Control::Plan(answer)].into_iter().zip(stored) {
        assert_eq!(String::from_utf8(records::encode(&control)).unwrap(), stored);
        assert_eq!(records::decode::<Control>(stored.as_bytes()).unwrap(), control);
    }
}

/// With `--nocapture` it prints the figures that the docs quote.
#[test]
fn a_plan_of_ten_thousand_tasks_for_two_hundred_members_fits_one_record() {
    const DEFAULT_RECORD_LIMIT: usize = 1 << 20;
    let topics: Vec<_> = (0..100).map(|number| format!("{number:0100}")).collect();
    let sources: Vec<_> = topics.iter().map(|topic| [&**topic]).collect();
    let parts: Vec<_> = sources.iter().map(|sources| (&sources[..], 100)).collect();
    let mut reports: Vec<_> = (0..200).map(|number| report(&format!("{number:072}"), &parts)).collect();
    // The worst case: half of the members are new, so half of the tasks need a successor.
    let before = plan(7, reports[..100].iter().collect(), 2);
    for (index, placement) in before.subtopologies.iter().enumerate() {
        for (partition, owners) in placement.tasks.iter().enumerate() {
            let warm = owners.standbys.iter().map(|&member| (member, Standing::Warm));
            for (member, standing) in warm.chain(owners.active.map(|member| (member, Standing::Active))) {
                reports[member].subtopologies[index].state.push((partition, standing, 1_000_000));
            }
        }
    }
    let started = Instant::now();
    let after = plan(8, reports.iter().collect(), 2);
    let took = started.elapsed();
    let tasks = || after.subtopologies.iter().flat_map(|placement| &placement.tasks);
    assert_eq!(tasks().filter(|owners| owners.active.is_some() && owners.standbys.len() == 2).count(), 10_000);
    assert_eq!(tasks().filter(|owners| owners.successor.is_some()).count(), 5_000);
    let bytes = records::encode(&Control::Plan(after)).len();
    println!("planned in {took:?}; {bytes} bytes");
    assert!(bytes < DEFAULT_RECORD_LIMIT / 2);
}
