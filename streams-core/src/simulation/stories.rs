//! Particular courses of events, and what users are promised in each.

use super::instance::{Instance, Life, Machine};
use super::scenario::{Scenario, Script};
use super::scenarios::balances::Bank;
use super::scenarios::regrouping::Words;
use super::scenarios::ticks::Ticks;
use super::story::{ACCOUNTS, Story};
use crate::record::{Partition, Record};
use crate::time::{Timestamp, millis, secs};

fn partitions(instance: &Instance) -> Vec<i32> {
    instance.tasks().iter().map(|task| task.partition).collect()
}

#[test]
fn orderly_joins_and_leaves_repeat_no_work() {
    let story = Story::<Bank>::new(4);
    let mut script = Script::new();
    (0..4000).for_each(|number| script.send(Bank::AMOUNTS, (number % ACCOUNTS).to_string(), 1));
    let mut instances = vec![story.start(&Machine::new("first"), &[])];
    for (index, lines) in script.lines.chunks(2).enumerate() {
        lines.iter().for_each(|line| story.topics.write(line));
        match index % 400 {
            100 => instances.push(story.start(&Machine::new(index.to_string()), &[])),
            350 => instances[index / 400].stop(),
            _ => {}
        }
        story.world.run_for(millis(1));
    }
    story.process(|_| {});
    let calls: Vec<_> = instances.iter().filter_map(|it| it.blueprint.metrics.counter("balance.calls")).collect();
    assert!(calls.iter().all(|&calls| calls > 0) && calls.iter().sum::<u64>() == 4000, "{calls:?}");
}

#[test]
fn a_task_keeps_running_while_its_next_owner_warms_up() {
    let mut story = Story::<Bank>::new(4);
    let first = story.start(&Machine::new("a"), &[]);
    story.pay();
    let second = story.start(&Machine::new("b"), &[("num.stream.threads", "1")]);
    second.starved.set((1, story.world.uptime() + secs(60)));
    for _ in 0..10 {
        story.world.run_for(secs(5));
        assert!(story.pay() < secs(1));
        assert_eq!(first.tasks().len(), 4);
    }
    story.await_shares(&[(&first, 3), (&second, 1)]);
    story.pay();
    story.assert_exact();
}

#[test]
fn a_standby_takes_over_at_the_session_timeout_despite_an_open_transaction() {
    let mut story = Story::<Bank>::new(6);
    let settings = [("num.standby.replicas", "1"), ("transaction.timeout.ms", "60000")];
    let [a, b, c] = ["a", "b", "c"].map(|name| story.start(&Machine::new(name), &settings));
    story.await_shares(&[(&a, 2), (&b, 2), (&c, 2)]);
    story.pay();

    story.kill_in_mid_transaction(&a);
    assert!(story.process(|_| {}) < secs(11));
    story.assert_exact();
}

#[test]
fn a_restarted_instance_gets_its_own_tasks_back_at_once() {
    let mut story = Story::<Bank>::new(4);
    let machine = Machine::new("a");
    let (a, b) = (story.start(&machine, &[]), story.start(&Machine::new("b"), &[]));
    story.await_shares(&[(&a, 2), (&b, 2)]);
    story.pay();
    let before = a.tasks();
    story.kill_in_mid_transaction(&a);
    let a = story.start(&machine, &[]);
    assert!(story.pay() < secs(1));
    assert_eq!(a.tasks(), before);
    story.assert_exact();
}

/// Without a persistent store there is no folder to keep a name in.
#[test]
fn an_instance_that_restarts_under_a_new_name_only_waits_out_its_last_session() {
    let mut story = Story::<Bank>::new(4);
    let mut instance = story.start(&Machine::new("first"), &[]);
    for name in ["second", "third"] {
        story.pay();
        story.kill_in_mid_transaction(&instance);
        instance = story.start(&Machine::new(name), &[]);
        assert!(story.process(|_| {}) < secs(11));
    }
    instance.stop();
    let _last = story.start(&Machine::new("last"), &[]);
    assert!(story.pay() < secs(1));
    story.assert_exact();
}

#[test]
fn a_clean_stop_gives_up_its_tasks_unless_the_instance_is_named() {
    for (settings, pause) in [(&[][..], secs(0)..secs(1)), (&[("group.instance.id", "named")][..], secs(9)..secs(11))] {
        let mut story = Story::<Bank>::new(4);
        let (a, b) = (story.start(&Machine::new("a"), settings), story.start(&Machine::new("b"), &[]));
        story.await_shares(&[(&a, 2), (&b, 2)]);
        a.stop();
        story.world.run_until("it has stopped", || a.is(&Life::Stopped));
        assert!(pause.contains(&story.pay()));
    }
}

#[test]
fn an_outage_of_minutes_ends_in_carrying_on() {
    let mut story = Story::<Bank>::new(4);
    let instances = ["a", "b"].map(|name| story.start(&Machine::new(name), &[]));
    for _ in 0..4 {
        story.pay();
        instances.iter().for_each(|instance| story.world.cut(instance, secs(180)));
        story.world.run_for(secs(179));
    }
    story.pay();
    story.assert_exact();
    assert!(instances.iter().all(|instance| instance.is(&Life::Running)));
}

#[test]
fn a_rolling_upgrade_keeps_old_state_and_leaves_no_gap_in_a_new_store() {
    let mut story = Story::<Bank>::new(6);
    let machines = ["a", "b", "c"].map(Machine::new);
    let mut instances = machines.each_ref().map(|machine| story.start(machine, &[]));
    for (instance, machine) in instances.iter_mut().zip(&machines) {
        story.pay();
        instance.stop();
        story.pay();
        *instance = story.start(machine, &[("upgraded", "true")]);
        story.world.run_for(secs(10));
    }
    story.await_shares(&instances.each_ref().map(|instance| (&**instance, 2)));
    story.pay();
    story.assert_exact();
    let audited = story.topics.last_by_key(Bank::AUDIT);
    assert_eq!(audited.len() as i64, ACCOUNTS);
    assert!(audited.values().any(|&count| count > 1));
}

#[test]
fn static_shards_keep_their_partitions_and_cover_for_each_other() {
    let mut story = Story::<Bank>::new(4);
    let start = |story: &Story<Bank>, shard| {
        story.start(
            &Machine::new(shard),
            &[("static.shards", "2"), ("static.shard", shard), ("num.standby.replicas", "1")],
        )
    };
    let (odd, even) = (start(&story, "1"), start(&story, "0"));
    story.await_shares(&[(&even, 2), (&odd, 2)]);
    assert_eq!([partitions(&even), partitions(&odd)], [[0, 2], [1, 3]]);
    even.kill();
    story.pay();
    let even = start(&story, "0");
    story.await_shares(&[(&even, 2), (&odd, 2)]);
    assert_eq!([partitions(&even), partitions(&odd)], [[0, 2], [1, 3]]);
    story.pay();
    story.assert_exact();
}

#[test]
fn an_input_without_keyed_state_may_gain_partitions() {
    let story = Story::<Words>::new(2);
    let (a, b) = (story.start(&Machine::new("a"), &[]), story.start(&Machine::new("b"), &[]));
    let write = |input: &mut Script<Words>| (0..50).for_each(|key| input.send(Words::LINES, key.to_string(), "xy"));
    story.process(write);
    story.topics.grow("lines", 6).unwrap();
    story.process(write);
    story.await_shares(&[(&a, 4), (&b, 4)]);
    assert_eq!(story.topics.last_by_key(Words::COUNTS), [("x".into(), 100), ("y".into(), 100)].into());
}

#[test]
fn an_input_that_gains_partitions_under_keyed_state_stops_the_application() {
    let mut story = Story::<Bank>::new(2);
    let running = story.start(&Machine::new("a"), &[]);
    story.pay();
    story.topics.grow("amounts", 3).unwrap();
    for instance in [running, story.start(&Machine::new("b"), &[])] {
        let why = story.await_failure(&instance);
        assert!(why.contains("divided into 2 partitions, but its input `amounts` now has 3"), "{why}");
    }
}

#[test]
fn one_of_two_processes_with_one_name_gives_up() {
    let mut story = Story::<Bank>::new(2);
    let twins = ["a", "b"].map(|name| story.start(&Machine::new(name), &[("group.instance.id", "twin")]));
    story.world.run_until("one has ended", || twins.iter().any(|twin| !twin.is_alive()));
    let loser = twins.iter().find(|twin| !twin.is_alive()).unwrap();
    assert!(story.await_failure(loser).contains("its own `group.instance.id`"));
    story.pay();
    story.assert_exact();
}

#[test]
fn a_foreign_control_record_is_skipped_and_a_newer_one_stops_the_instance() {
    let mut story = Story::<Bank>::new(2);
    let (instance, broker) = (story.start(&Machine::new("a"), &[]), story.world.broker.clone());
    let control = Partition::new("bank-group-control", 0);
    let write = |text: &str| broker.append(&control, &Record::new(None, Some(text.as_bytes()), Timestamp(1)));
    story.pay();
    write("hello");
    story.pay();
    write(r#"[2,{"something":"new"}]"#);
    assert!(story.await_failure(&instance).contains("format version 2"));
}

#[test]
fn memory_is_dropped_if_another_owner_committed_at_the_same_offset() {
    let story = Story::<Ticks>::new(1);
    let settings = [("number.period", "3600000")];
    let sleeper = story.start(&Machine::new("a"), &settings);
    story.process(|input| input.send(Ticks::EVENTS, "key", 1));
    story.world.freeze(&sleeper, secs(20));
    let visitor = story.start(&Machine::new("b"), &settings);
    story.world.run_for(secs(15));
    assert_eq!(visitor.tasks().len(), 1);
    visitor.stop();
    story.world.run_until("it has stopped", || !visitor.is_alive());
    story.process(|input| input.send(Ticks::EVENTS, "key", 2));
    assert_eq!(Ticks::outcome(&story.topics)["key"], [1, 2]);
}
