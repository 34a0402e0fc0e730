//! News that comes late: records, plans and rebalances.

use std::task::Waker;
use std::time::Duration;

use super::Line;
use crate::broker::{BrokerResult, Feed, Fetch, Group, GroupEvent};
use crate::record::{Partition, RawRecord};
use crate::simulation::world::World;
use crate::time::millis;

/// Clients are polled far more often than they are called.
const POLL_WEIGHT: f32 = 0.1;
const RECONNECT_DELAY: Duration = millis(500);

pub(super) struct Delayed<T: ?Sized> {
    client: Box<T>,
    line: Line,
    waker: Waker,
    silent_until: Duration,
    /// What a feed had last heard.
    was_drained: bool,
}

impl<T: ?Sized> Delayed<T> {
    pub fn new(client: Box<T>, line: Line, waker: Waker) -> Self {
        Self { client, line, waker, silent_until: Duration::ZERO, was_drained: false }
    }

    fn is_silent(&mut self) -> bool {
        let world = World::current();
        if world.uptime() < self.silent_until {
            return true;
        }
        let span = match self.line.check() {
            Err(_) => RECONNECT_DELAY,
            Ok(()) if self.line.is_unlucky(POLL_WEIGHT) => world.any_delay(),
            Ok(()) => return false,
        };
        self.silent_until = world.uptime() + span;
        let waker = self.waker.clone();
        world.after(span, |_| waker.wake());
        true
    }
}

impl Fetch for Delayed<dyn Fetch> {
    fn open(&mut self, partition: &Partition, offset: i64) -> BrokerResult<Box<dyn Feed>> {
        Ok(Box::new(Delayed::new(self.client.open(partition, offset)?, self.line, self.waker.clone())))
    }

    fn poll(&mut self) -> BrokerResult<()> {
        self.client.poll()
    }
}

impl Feed for Delayed<dyn Feed> {
    fn next(&mut self) -> BrokerResult<Option<(i64, RawRecord<'_>)>> {
        if self.is_silent() {
            return Ok(None);
        }
        let next = self.client.next()?;
        self.was_drained = next.is_none();
        Ok(next)
    }

    fn position(&self) -> i64 {
        self.client.position()
    }

    fn end(&self) -> Option<i64> {
        self.client.end()
    }

    fn is_drained(&self) -> bool {
        if World::current().uptime() < self.silent_until { self.was_drained } else { self.client.is_drained() }
    }
}

/// The embedded group itself holds back what a process says while it is cut off.
impl Group for Delayed<dyn Group> {
    fn subscribe(&mut self, topics: &[&str]) -> BrokerResult<()> {
        self.client.subscribe(topics)
    }

    fn poll(&mut self) -> BrokerResult<Option<GroupEvent>> {
        if self.is_silent() { Ok(None) } else { self.client.poll() }
    }

    fn release(&mut self) -> BrokerResult<()> {
        self.client.release()
    }

    fn members(&mut self) -> BrokerResult<Vec<String>> {
        self.line.call("members", || self.client.members())
    }

    fn close(self: Box<Self>, leave: bool) {
        self.client.close(leave);
    }
}
