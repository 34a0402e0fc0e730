//! Rules that a second defence hides from the output, or that only save time. Each has a story of its own.

use std::task::Waker;
use std::time::Duration;

use serde_json::{Value, json};

use super::instance::{Life, Machine};
use super::scenarios::balances::Bank;
use super::scenarios::ticks::Ticks;
use super::story::Story;
use crate::broker::{Broker, Committed, Edge, Membership};
use crate::config::Settings;
use crate::record::{Partition, Record};
use crate::time::{Timestamp, secs};

/// The shortest time that the world can run for: one step.
const STEP: Duration = Duration::from_nanos(1);

#[test]
fn a_plan_for_another_generation_or_member_id_is_ignored() {
    let mut story = Story::<Bank>::new(1);
    let (instance, broker) = (story.start(&Machine::new("a"), &[]), story.world.broker.clone());
    story.world.run_for(STEP);
    let control = Partition::new("bank-group-control", 0);
    let mut fetcher = broker.connect(&Settings::new("bank")).fetcher(1, Waker::noop().clone()).unwrap();
    let mut feed = fetcher.open(&control, 0).unwrap();
    let report = loop {
        story.world.run_for(STEP);
        if let Some((_, record)) = feed.next().unwrap() {
            break serde_json::from_slice::<Value>(record.value.unwrap()).unwrap()[1]["report"].take();
        }
    };

    // These come before the true plan, and give the instance nothing to do.
    let generation = report["generation"].as_i64().unwrap();
    let earlier_life = json!({ "member_id": "earlier", "instance": "a", "threads": 2 });
    for (generation, member) in
        [(generation, &earlier_life), (generation - 1, &report["member"]), (generation + 1, &report["member"])]
    {
        let plan = json!([1, { "plan": { "generation": generation, "members": [member], "subtopologies": [] } }]);
        broker.append(&control, &Record::new(None, Some(plan.to_string().as_bytes()), Timestamp(1)));
    }
    assert!(story.pay() < secs(1));
    assert_eq!(instance.tasks().len(), 1);
}

/// Without transactions, nothing else keeps its old balances from overwriting its successor's.
#[test]
fn an_instance_that_knows_it_has_lost_its_place_writes_nothing_more() {
    let mut story = Story::<Bank>::new(1);
    let settings = [("processing.guarantee", "at_least_once"), ("num.stream.threads", "1")];
    let sleeper = story.start(&Machine::new("a"), &settings);
    story.pay();
    story.send_payments();
    while !sleeper.has_uncommitted_work() {
        story.world.run_for(STEP);
    }
    story.world.freeze(&sleeper, secs(20));
    // Its coordinator wakes before its worker.
    sleeper.starved.set((1, story.world.uptime() + secs(21)));
    let _successor = story.start(&Machine::new("b"), &settings);
    story.pay();

    let changelog = [Partition::new("bank-balance-balances-changelog", 0)];
    let end = || story.topics.admin().offsets(&changelog, Edge::End).unwrap();
    let before = end();
    story.world.run_for(secs(20));
    assert_eq!(end(), before);
}

/// A successor that never met it does not know its transactional id.
#[test]
fn an_instance_that_has_lost_its_place_aborts_its_transaction() {
    let mut story = Story::<Bank>::new(1);
    let settings = [("transaction.timeout.ms", "60000"), ("num.stream.threads", "1")];
    let sleeper = story.start(&Machine::new("a"), &settings);
    story.pay();
    story.await_open_transaction(&sleeper);
    story.world.freeze(&sleeper, secs(20));
    let _successor = story.start(&Machine::new("b"), &settings);
    story.world.run_for(secs(19));
    // Were it to run the task again, its new producer would end the transaction.
    sleeper.stop();
    assert!(story.process(|_| {}) < secs(2));
    story.assert_exact();
}

#[test]
fn a_write_that_waits_out_an_outage_is_not_blamed_on_its_record() {
    let mut story = Story::<Bank>::new(1);
    let instance = story.start(&Machine::new("a"), &[]);
    story.pay();
    instance.clogged_writes.set(5);
    story.pay();
    assert_eq!((instance.clogged_writes.get(), instance.life.borrow().clone()), (0, Life::Running));
    story.assert_exact();
}

#[test]
fn a_schedule_that_is_due_while_its_task_awaits_stable_offsets_keeps_no_worker_busy() {
    let story = Story::<Ticks>::new(1);
    let instance = story.start(&Machine::new("a"), &[("number.period", "2000")]);
    story.process(|input| input.send(Ticks::EVENTS, "key", 1));

    let settings = Settings { transaction_timeout: secs(60), ..Settings::new("ticks") };
    let mut outsider = story.world.broker.connect(&settings).writer(Some("outsider")).unwrap();
    let offset = (Partition::new("events", 0), Committed { offset: 1, metadata: String::new() });
    let nobody = Membership { generation: -1, member_id: String::new(), instance_id: None };
    outsider.send_offsets(&[offset], &nobody).unwrap();
    // A rebalance makes the instance claim the task that it has open again.
    let _other = story.start(&Machine::new("b"), &[]);
    story.world.run_for(secs(3));

    let before = instance.steps.get();
    story.world.run_for(secs(1));
    // The claim is tried every 20 ms, and a step takes under 1 ms.
    assert!((40..100).contains(&(instance.steps.get() - before)), "{} steps", instance.steps.get() - before);
    assert_eq!(instance.tasks().len(), 1);
}
