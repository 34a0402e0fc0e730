//! A world with the default timeouts and no chance faults, for tests that choose their own.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use super::instance::{Instance, Life, Machine};
use super::scenario::{Scenario, Script, Topics, build};
use super::scenarios::balances::Bank;
use super::world::World;
use crate::broker::Edge;
use crate::config::Config;
use crate::record::Partition;

pub(super) const ACCOUNTS: i64 = 20;

pub(super) struct Story<S> {
    pub world: Rc<World>,
    pub topics: Rc<Topics<S>>,
    /// How many times every account has been paid.
    pub rounds: i64,
}

impl<S: Scenario> Story<S> {
    pub fn new(partitions: i32) -> Self {
        let world = World::new(1);
        Self { topics: Rc::new(Topics::create(&world.broker, partitions)), world, rounds: 0 }
    }

    pub fn start(&self, machine: &Machine, settings: &[(&str, &str)]) -> Rc<Instance> {
        let config = Config::default().set("num.stream.threads", 2).set("standby.zone", &machine.process_id);
        self.world
            .start(machine, build::<S>(settings.iter().fold(config, |config, (key, value)| config.set(key, value))))
    }

    /// Writes the input, and returns how long it took to process.
    pub fn process(&self, write: impl FnOnce(&mut Script<S>)) -> Duration {
        let began = self.world.uptime();
        self.topics.write_all(write);
        self.world.run_until("the input is consumed", || self.topics.are_consumed());
        self.world.uptime() - began
    }

    pub fn await_shares(&self, shares: &[(&Instance, usize)]) {
        self.world.run_until("tasks are shared out", || shares.iter().all(|(it, count)| it.tasks().len() == *count));
    }

    pub fn await_failure(&self, instance: &Instance) -> String {
        self.world.run_until("the instance has ended", || !instance.is_alive());
        let Life::Failed(why) = instance.life.borrow().clone() else { panic!("it did not fail") };
        why
    }
}

impl Story<Bank> {
    pub fn pay(&mut self) -> Duration {
        self.send_payments();
        self.process(|_| {})
    }

    pub fn send_payments(&mut self) {
        self.rounds += 1;
        pay_everybody(&self.topics);
    }

    pub fn kill_in_mid_transaction(&mut self, victim: &Instance) {
        self.await_open_transaction(victim);
        victim.kill();
    }

    /// Sends payments, and runs until the instance is in the middle of their transaction.
    pub fn await_open_transaction(&mut self, instance: &Instance) {
        self.send_payments();
        let changelog = [Partition::new("bank-balance-balances-changelog", instance.tasks()[0].partition)];
        let edge = |edge| self.topics.admin().offsets(&changelog, edge).unwrap();
        while edge(Edge::Stable) == edge(Edge::End) {
            assert!(!self.topics.are_consumed(), "no transaction was seen open");
            self.world.run_for(Duration::from_nanos(1));
        }
    }

    pub fn assert_exact(&self) {
        let expected = (0..ACCOUNTS).map(|account| (account.to_string(), Vec::from_iter(1..=self.rounds)));
        assert_eq!(self.topics.by_key(Bank::BALANCES), BTreeMap::from_iter(expected));
    }
}

pub(super) fn pay_everybody(topics: &Topics<Bank>) {
    topics.write_all(|input| (0..ACCOUNTS).for_each(|account| input.send(Bank::AMOUNTS, account.to_string(), 1)));
}
