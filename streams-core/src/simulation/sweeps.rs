//! One harm at every moment in turn, from an instance's first call through its plan, restore and two commits.
//! Chance would seldom find the worst moments.

use std::rc::Rc;

use super::instance::{Instance, Life, Machine, Trap};
use super::scenarios::balances::Bank;
use super::story::{Story, pay_everybody};
use super::world::World;
use crate::broker::{BrokerError, BrokerResult};
use crate::time::secs;

/// Transactions outlast sessions, so that a frozen instance can still commit after it has lost its tasks.
const SETTINGS: [(&str, &str); 3] =
    [("num.stream.threads", "1"), ("session.timeout.ms", "1000"), ("transaction.timeout.ms", "8000")];

/// `harm` strikes the first instance just as more input arrives. Then comes `sequel`.
fn at_every_moment(harm: fn(&Rc<Instance>) -> BrokerResult<()>, sequel: fn(&mut Story<Bank>, &Instance)) {
    for moments_before in 0.. {
        let mut story = Story::<Bank>::new(1);
        // With so little memory, each commit makes a checkpoint.
        let victim = story.start(&Machine { memory: 200, ..Machine::new("victim") }, &SETTINGS);
        let (struck, topics) = (victim.clone(), story.topics.clone());
        let spring = Box::new(move || {
            pay_everybody(&topics);
            harm(&struck)
        });
        victim.trap.replace(Some(Trap { moments_before, spring }));
        let is_struck = || victim.trap.borrow().is_none();
        for _ in 0..2 {
            story.send_payments();
            story.world.run_until("the harm or the commit", || is_struck() || story.topics.are_consumed());
        }
        if victim.trap.take().is_some() {
            return assert!(moments_before > 30, "only {moments_before} moments were tried");
        }
        println!("struck after {moments_before} moments");
        story.rounds += 1;
        sequel(&mut story, &victim);
        story.pay();
        story.assert_exact();
    }
}

#[test]
fn death_at_any_moment_loses_and_repeats_nothing() {
    let die = |victim: &Rc<Instance>| {
        victim.kill();
        Ok(())
    };
    at_every_moment(die, |story, victim| drop(story.start(&victim.machine, &SETTINGS)));
}

#[test]
fn a_lost_request_or_answer_at_any_moment_is_recovered_from() {
    let lose = |victim: &Rc<Instance>| match victim.is(&Life::Running) {
        true => Err(BrokerError::Unavailable("timed out".into())),
        false => Ok(()),
    };
    at_every_moment(lose, |_, _| {});
}

#[test]
fn an_instance_frozen_at_any_moment_resumes_after_its_stand_in() {
    let freeze = |victim: &Rc<Instance>| {
        let world = World::current();
        world.freeze(victim, secs(3));
        let stand_in = world.start(&Machine::new("stand-in"), victim.blueprint.clone());
        world.run_for(secs(3));
        world.after(secs(2), move |_| stand_in.stop());
        Ok(())
    };
    at_every_moment(freeze, |story, _| story.world.run_for(secs(3)));
}
