use super::*;
use crate::broker::Embedded;
use crate::codec::{Encoding, Message};
use crate::record::{Partition, Record};
use crate::store::StoreSpec;
use crate::time::Timestamp;
use crate::topology::{StoreId, Subtopology, TopicId, TopicSpec};

const TEXT: Encoding = <String as Message>::FORMAT.encoding;

/// Each sub-topology's sources, sinks and stores. Topics that begin with `r` are repartition topics.
fn shape(parts: &[(&[&'static str], &[&'static str], &[&str])]) -> Shape {
    let mut shape = Shape::default();
    for &(sources, sinks, stores) in parts {
        let mut topic = |&field: &&'static str| {
            TopicId(shape.topics.iter().position(|topic| *topic.name == *field).unwrap_or_else(|| {
                let role = if field.starts_with('r') { TopicRole::Repartition } else { TopicRole::Input { field } };
                shape.topics.push(TopicSpec { name: field.into(), role, key: TEXT, value: TEXT });
                shape.topics.len() - 1
            }))
        };
        let (sources, sinks) = (sources.iter().map(&mut topic).collect(), sinks.iter().map(&mut topic).collect());
        let store = |&name: &&str| {
            let changelog = Some(format!("{name}-changelog").into());
            shape.stores.push(StoreSpec {
                name: name.into(),
                changelog,
                in_memory: true,
                ttl: None,
                key: TEXT,
                value: TEXT,
            });
            StoreId(shape.stores.len() - 1)
        };
        let stores = stores.iter().map(store).collect();
        shape.subtopologies.push(Subtopology { nodes: Vec::new(), sources, sinks, stores });
    }
    shape
}

fn cluster(topics: &[(&str, i32)]) -> Embedded {
    let cluster = Embedded::new();
    topics.iter().for_each(|&(name, partitions)| cluster.create_topic(name, partitions));
    cluster
}

fn run(cluster: &Embedded, shape: &Shape) -> Result<Layout, String> {
    let settings = Settings::new("app");
    provision(&*cluster.connect(&settings), shape, &settings).map_err(|error| error.to_string())
}

fn counts(cluster: &Embedded, shape: &Shape, names: &[&str]) -> Vec<i32> {
    run(cluster, shape).unwrap();
    let topics = cluster.topics();
    names.iter().map(|&name| topics.iter().find(|topic| *topic.0 == *name).unwrap().1).collect()
}

#[track_caller]
fn assert_refused(cluster: &Embedded, shape: &Shape, phrases: &[&str]) {
    let error = run(cluster, shape).unwrap_err();
    assert!(phrases.iter().all(|phrase| error.contains(phrase)), "{error}");
}

fn record_store(cluster: &Embedded, entry: &str) {
    cluster.create_topic("app-stores-control", 1);
    let record = Record::new(Some(&b"s-changelog"[..]), Some(entry.as_bytes()), Timestamp(1));
    cluster.append(&Partition::new("app-stores-control", 0), &record);
}

#[test]
fn every_missing_topic_is_named_and_nothing_is_created() {
    let cluster = cluster(&[("b", 1)]);
    assert_refused(&cluster, &shape(&[(&["a", "b"], &["c"], &["s"])]), &["`a`", "`c`", "--create"]);
    assert_eq!(cluster.topics().len(), 1);
}

#[test]
fn unequal_sources_are_refused_only_where_they_share_state() {
    let cluster = cluster(&[("a", 4), ("b", 6)]);
    assert_refused(&cluster, &shape(&[(&["a", "b"], &[], &["s"])]), &["`a` has 4", "`b` has 6"]);
    assert_eq!(counts(&cluster, &shape(&[(&["a", "b"], &["r"], &[])]), &["r"]), [6]);
}

#[test]
fn a_repartition_topic_follows_its_co_source_then_itself_then_its_writers() {
    let parts = shape(&[
        (&["r3", "r4"], &[], &["t"]),
        (&["r2"], &["r3"], &[]),
        (&["r1", "b"], &["r4"], &["s"]),
        (&["a"], &["r1", "r2"], &[]),
    ]);
    let names = ["r1", "s-changelog", "r2", "r3", "r4", "t-changelog"];
    assert_eq!(counts(&cluster(&[("a", 5), ("b", 3)]), &parts, &names), [3, 3, 5, 5, 5, 5]);
    assert_eq!(counts(&cluster(&[("a", 5), ("b", 3), ("r2", 2)]), &parts, &names), [3, 3, 2, 3, 3, 3]);
}

#[test]
fn an_input_may_grow_unless_state_is_keyed_by_its_partitions() {
    let (behind_repartition, direct) =
        (shape(&[(&["a"], &["r"], &[]), (&["r"], &[], &["s"])]), shape(&[(&["a"], &[], &["t"])]));
    let cluster = cluster(&[("a", 2)]);
    run(&cluster, &behind_repartition).and(run(&cluster, &direct)).unwrap();
    cluster.grow("a", 3).unwrap();
    assert_eq!(run(&cluster, &behind_repartition).unwrap().partitions, [3, 2]);
    assert_refused(&cluster, &direct, &["store `t` is divided into 2", "`a` now has 3", "`reset`"]);
}

#[test]
fn a_changelog_left_unrecorded_by_a_crash_is_adopted_and_recorded_once() {
    let (cluster, parts) = (cluster(&[("a", 2), ("s-changelog", 2)]), shape(&[(&["a"], &[], &["s"])]));
    assert_eq!(run(&cluster, &parts), run(&cluster, &parts));
    let ledger = [Partition::new("app-stores-control", 0)];
    assert_eq!(cluster.connect(&Settings::new("app")).offsets(&ledger, crate::broker::Edge::End), Ok(vec![1]));
}

#[test]
fn a_recorded_store_accepts_only_its_own_changelog() {
    const VERSION_1: &str = r#"[1,{"topic_id":"00000000-0000-0000-0000-000000000002","partitions":2}]"#;
    let parts = shape(&[(&["a"], &[], &["s"])]);
    let with = |topics: &[(&str, i32)], entry| {
        let cluster = cluster(topics);
        record_store(&cluster, entry);
        cluster
    };
    run(&with(&[("a", 2), ("s-changelog", 2)], VERSION_1), &parts).unwrap();
    assert_refused(&with(&[("a", 2)], VERSION_1), &parts, &["`s-changelog` was deleted,", "`reset`"]);
    assert_refused(&with(&[("s-changelog", 2), ("a", 2)], VERSION_1), &parts, &["created again"]);
    assert_refused(&with(&[("a", 3), ("s-changelog", 3)], VERSION_1), &parts, &["more partitions"]);
    assert_refused(&with(&[("a", 2)], "[2,{}]"), &parts, &["format version 2", "newer build"]);
}

#[test]
fn a_chosen_partition_count_is_inherited_and_cannot_change() {
    let (cluster, mut shape) = (cluster(&[("a", 2)]), shape(&[(&["a"], &["r"], &[]), (&["r"], &[], &["s"])]));
    shape.chosen_counts.insert(TopicId(1), 5);
    assert_eq!(counts(&cluster, &shape, &["r", "s-changelog"]), [5, 5]);
    shape.chosen_counts.insert(TopicId(1), 6);
    assert_refused(&cluster, &shape, &["`r` has 5 partitions", "`repartition_into`"]);
}

#[test]
fn too_many_tasks_are_refused() {
    let shape = shape(&[(&["in"], &["r"], &[]), (&["r"], &[], &[])]);
    let error = run(&cluster(&[("in", 50_001)]), &shape).err().unwrap();
    assert!(error.starts_with("the application would have 100002 tasks, and the limit is 100000"), "{error}");
}
