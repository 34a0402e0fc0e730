//! This process's place in the group, and which generations it may use.

use std::collections::VecDeque;
use std::sync::Arc;
use std::task::Waker;
use std::time::Duration;

use super::topics;
use crate::broker::{Broker, BrokerError, BrokerResult, Group, GroupEvent, Membership};
use crate::config::Settings;
use crate::store::Disk;

/// A broker's stall can make a static member fence itself. This many times within the window, it has a twin.
const FENCINGS: usize = 5;
const FENCING_WINDOW: Duration = Duration::from_secs(60);

/// The name of this process, which survives its restarts.
pub(super) fn instance_name(settings: &Settings, disk: &Disk) -> String {
    settings.group_instance_id.clone().unwrap_or_else(|| disk.process_id().to_owned())
}

/// The same after a restart, so that the new producer ends the transaction that the old one left open.
pub(crate) fn transactional_id(settings: &Settings, disk: &Disk, worker: usize) -> String {
    writer_id(settings, &instance_name(settings, disk), worker)
}

pub(super) fn writer_id(settings: &Settings, instance: &str, worker: usize) -> String {
    format!("{}-{instance}-{worker}", settings.application_id)
}

pub(super) enum Change {
    /// A generation that the broker will fence has begun.
    Began { member: Membership, leads: bool },
    /// The member waits for [`Member::rejoin`].
    Ended { lost: bool },
}

pub(super) struct Member {
    broker: Arc<dyn Broker>,
    waker: Waker,
    instance: String,
    /// The control topic, the sources, whose offsets would otherwise expire, and last the topic that is toggled.
    topics: Vec<Arc<str>>,
    toggled: bool,
    must_subscribe: bool,
    group: Option<Box<dyn Group>>,
    /// From the end of a generation until the workers have let go of it.
    is_waiting: bool,
    last: Option<Membership>,
    fenced_at: VecDeque<Duration>,
}

impl Member {
    pub fn new(
        broker: Arc<dyn Broker>,
        sources: Vec<(Arc<str>, i32)>,
        settings: &Settings,
        instance: String,
        waker: Waker,
    ) -> Self {
        let topics = vec![topics::control(settings).name, topics::ledger(settings).name];
        let mut member = Self {
            broker,
            waker,
            instance,
            topics,
            toggled: false,
            must_subscribe: true,
            group: None,
            is_waiting: false,
            last: None,
            fenced_at: VecDeque::new(),
        };
        member.read(sources);
        member
    }

    /// Sets the sources of its next subscription.
    pub fn read(&mut self, sources: Vec<(Arc<str>, i32)>) {
        self.topics.splice(1..self.topics.len() - 1, sources.into_iter().map(|(name, _)| name));
    }

    /// Joins if need be, and returns the next change.
    pub fn poll(&mut self, uptime: Duration) -> BrokerResult<Option<Change>> {
        loop {
            let group = match &mut self.group {
                Some(group) => group,
                None if self.is_waiting => return Ok(None),
                None => self.group.insert(self.broker.group(Some(&self.instance), self.waker.clone())?),
            };
            if self.must_subscribe && !self.is_waiting {
                let count = self.topics.len() - usize::from(!self.toggled);
                group.subscribe(&self.topics[..count].iter().map(|name| &**name).collect::<Vec<_>>())?;
                self.must_subscribe = false;
            }
            match group.poll()? {
                None => return Ok(None),
                Some(GroupEvent::Joined { member, partitions }) => {
                    if is_fresh(&member, self.last.replace(member.clone()).as_ref()) {
                        let leads = partitions.iter().any(|it| it.topic == self.topics[0] && it.number == 0);
                        return Ok(Some(Change::Began { member, leads }));
                    }
                    self.force_rebalance();
                }
                Some(GroupEvent::Revoked { lost }) => {
                    self.is_waiting = true;
                    return Ok(Some(Change::Ended { lost }));
                }
                Some(GroupEvent::Fenced) => {
                    self.close(false);
                    (self.is_waiting, self.must_subscribe) = (true, true);
                    self.count_fencing(uptime)?;
                    return Ok(Some(Change::Ended { lost: true }));
                }
            }
        }
    }

    /// Lets the next generation begin, if one has ended. No worker may commit under the old one after this.
    pub fn rejoin(&mut self) -> BrokerResult<bool> {
        if self.is_waiting
            && let Some(group) = &mut self.group
        {
            group.release()?;
        }
        Ok(std::mem::take(&mut self.is_waiting))
    }

    /// The broker starts a generation whenever a member's subscription changes.
    pub fn force_rebalance(&mut self) {
        if !self.must_subscribe {
            (self.toggled, self.must_subscribe) = (!self.toggled, true);
        }
    }

    /// The ids of all members, or none while the group is rebalancing.
    pub fn peers(&mut self) -> BrokerResult<Vec<String>> {
        self.group.as_mut().map_or(Ok(Vec::new()), |group| group.members())
    }

    pub fn close(&mut self, leave: bool) {
        if let Some(group) = self.group.take() {
            group.close(leave);
        }
    }

    fn count_fencing(&mut self, uptime: Duration) -> BrokerResult<()> {
        self.fenced_at.retain(|&then| uptime < then + FENCING_WINDOW);
        self.fenced_at.push_back(uptime);
        if self.fenced_at.len() < FENCINGS {
            tracing::warn!(instance = self.instance, "another client took this instance's place; joining again");
            return Ok(());
        }
        Err(BrokerError::Fatal(format!(
            "another process keeps joining the group as `{}`. Give each instance its own `group.instance.id`, and do \
             not copy a state folder from one to another",
            self.instance
        )))
    }
}

/// The broker checks no commit that lacks a generation. And it hands a static member that comes back under a new
/// id the running generation, which may already have a plan.
fn is_fresh(member: &Membership, last: Option<&Membership>) -> bool {
    member.generation >= 0
        && !member.member_id.is_empty()
        && last.is_some_and(|last| last.member_id == member.member_id && last.generation != member.generation)
}
