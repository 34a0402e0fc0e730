//! The classic, eager group protocol: both the coordinator's side (seats) and each client's.
//!
//! A client that is not silent hears of every change at once, as if it sent heartbeats without pause.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;
use std::task::Waker;
use std::time::Duration;

use crate::broker::{BrokerError, BrokerResult, Committed, GroupEvent, Membership};
use crate::record::Partition;

#[derive(Clone, Copy)]
pub(super) struct Timeouts {
    pub session: Duration,
    pub rebalance: Duration,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Unsubscribed,
    Joining,
    Assigned,
    Revoking,
    Fenced,
}

pub(super) struct Client {
    process: u64,
    instance_id: Option<String>,
    member_id: Option<String>,
    timeouts: Timeouts,
    topics: BTreeSet<Arc<str>>,
    phase: Phase,
    pub events: VecDeque<GroupEvent>,
    waker: Waker,
}

impl Client {
    pub fn new(process: u64, instance_id: Option<&str>, timeouts: Timeouts, waker: Waker) -> Self {
        Self {
            process,
            instance_id: instance_id.map(str::to_owned),
            member_id: None,
            timeouts,
            topics: BTreeSet::new(),
            phase: Phase::Unsubscribed,
            events: VecDeque::new(),
            waker,
        }
    }

    pub fn subscribe(&mut self, topics: &[&str]) {
        self.topics = topics.iter().map(|&topic| topic.into()).collect();
        if self.phase == Phase::Unsubscribed {
            self.phase = Phase::Joining;
        }
    }

    pub fn release(&mut self) {
        if self.phase == Phase::Revoking {
            self.phase = Phase::Joining;
        }
    }

    fn tell(&mut self, event: GroupEvent) {
        self.phase = match event {
            GroupEvent::Joined { .. } => Phase::Assigned,
            GroupEvent::Revoked { .. } => Phase::Revoking,
            GroupEvent::Fenced => Phase::Fenced,
        };
        self.events.push_back(event);
        self.waker.wake_by_ref();
    }
}

/// The coordinator's record of a member.
struct Seat {
    client: u64,
    instance_id: Option<String>,
    timeouts: Timeouts,
    topics: BTreeSet<Arc<str>>,
    partitions: Vec<Partition>,
    /// Whether it has joined the rebalance in progress.
    joined: bool,
    /// Set once its heartbeats have stopped.
    expires: Option<Duration>,
}

#[derive(Default)]
pub(super) struct Coordinator {
    pub offsets: BTreeMap<Partition, Committed>,
    generation: i32,
    /// When the rebalance in progress goes on without those who have not joined.
    rebalance_deadline: Option<Duration>,
    seats: BTreeMap<String, Seat>,
    seats_given: u64,
    clients: BTreeMap<u64, Client>,
    silent_processes: BTreeSet<u64>,
}

impl Coordinator {
    pub fn connect(&mut self, id: u64, client: Client) {
        self.clients.insert(id, client);
    }

    pub fn client(&mut self, id: u64) -> &mut Client {
        self.clients.get_mut(&id).expect("a client exists until its handle is dropped")
    }

    pub fn disconnect(&mut self, id: u64, leave: bool, now: Duration) {
        let Some(client) = self.clients.remove(&id) else { return };
        if (leave || client.instance_id.is_none()) && !self.silent_processes.contains(&client.process) {
            self.evict(now, |seat| seat.client == id);
        } else {
            self.start_sessions_expiring(now, |seat| seat.client == id);
        }
    }

    #[cfg(test)]
    pub fn silence(&mut self, process: u64, now: Duration) {
        self.silent_processes.insert(process);
        let clients = self.clients_of(process);
        self.start_sessions_expiring(now, |seat| clients.contains(&seat.client));
    }

    #[cfg(test)]
    pub fn revive(&mut self, process: u64) {
        self.silent_processes.remove(&process);
        let clients = self.clients_of(process);
        self.seats.values_mut().filter(|seat| clients.contains(&seat.client)).for_each(|seat| seat.expires = None);
    }

    #[cfg(test)]
    fn clients_of(&self, process: u64) -> Vec<u64> {
        self.clients.iter().filter(|(_, client)| client.process == process).map(|(&id, _)| id).collect()
    }

    pub fn topic_changed(&mut self, topic: &str, now: Duration) {
        if self.seats.values().any(|seat| seat.topics.contains(topic)) {
            self.start_rebalance(now);
        }
    }

    pub fn members(&self) -> Vec<String> {
        self.seats.keys().filter(|_| self.rebalance_deadline.is_none()).cloned().collect()
    }

    /// Whether `member` may commit offsets. As in Kafka, a client outside the group always may.
    pub fn validate(&self, member: &Membership) -> BrokerResult<()> {
        let outsider = member.generation < 0 && member.member_id.is_empty() && member.instance_id.is_none();
        let seated = self.seats.get(&member.member_id).is_some_and(|seat| seat.instance_id == member.instance_id);
        if outsider || (seated && member.generation == self.generation) {
            return Ok(());
        }
        Err(BrokerError::Aborted(format!("the group has moved on from generation {}", member.generation)))
    }

    pub fn next_deadline(&self) -> Option<Duration> {
        self.seats.values().filter_map(|seat| seat.expires).chain(self.rebalance_deadline).min()
    }

    pub fn expire(&mut self, now: Duration) {
        let overdue = self.rebalance_deadline.is_some_and(|deadline| deadline <= now);
        self.evict(now, |seat| seat.expires.is_some_and(|expires| expires <= now) || (overdue && !seat.joined));
    }

    /// Runs the protocol until it has to wait for a release or a deadline.
    pub fn settle(&mut self, now: Duration, partitions: &dyn Fn(&str) -> i32) {
        let heard = self.clients.iter().filter(|(_, client)| !self.silent_processes.contains(&client.process));
        let heard: Vec<u64> = heard.map(|(&id, _)| id).collect();
        for &id in &heard {
            self.heartbeat(id);
            if self.client(id).phase == Phase::Joining {
                self.join(id, now);
            }
        }
        // A join concerns those who came before it too.
        heard.iter().for_each(|&id| self.heartbeat(id));
        if self.rebalance_deadline.is_some() && self.seats.values().all(|seat| seat.joined) {
            self.finish_rebalance(partitions);
        }
    }

    fn heartbeat(&mut self, id: u64) {
        let Some(client) = self.clients.get_mut(&id) else { return };
        let Some(member_id) = &client.member_id else { return };
        if let Some(seat) = self.seats.get(member_id) {
            if client.phase == Phase::Assigned && (self.rebalance_deadline.is_some() || seat.topics != client.topics) {
                client.tell(GroupEvent::Revoked { lost: false });
            }
            return;
        }
        client.member_id = None;
        if seat_of_instance(&self.seats, client).is_some() {
            client.tell(GroupEvent::Fenced);
        } else if client.phase == Phase::Assigned {
            client.tell(GroupEvent::Revoked { lost: true });
        }
    }

    fn join(&mut self, id: u64, now: Duration) {
        let Some(client) = self.clients.get_mut(&id) else { return };
        let is_new = client.member_id.is_none();
        let former = client.member_id.clone().or_else(|| seat_of_instance(&self.seats, client));
        let former = former.and_then(|member_id| self.seats.remove(&member_id));
        let member_id = client.member_id.get_or_insert_with(|| {
            self.seats_given += 1;
            format!("member-{:06}", self.seats_given)
        });
        let member_id = member_id.clone();
        // A restarted static member takes over its seat in the running generation.
        let inherited =
            former.filter(|seat| is_new && self.rebalance_deadline.is_none() && seat.topics == client.topics);
        let rebalance = inherited.is_none();
        let seat = Seat {
            client: id,
            instance_id: client.instance_id.clone(),
            timeouts: client.timeouts,
            topics: client.topics.clone(),
            partitions: inherited.map(|seat| seat.partitions).unwrap_or_default(),
            joined: rebalance,
            expires: None,
        };
        if !rebalance {
            client.tell(seat.joined_event(&member_id, self.generation));
        }
        self.seats.insert(member_id, seat);
        if rebalance {
            self.start_rebalance(now);
        }
    }

    fn start_sessions_expiring(&mut self, now: Duration, which: impl Fn(&Seat) -> bool) {
        for seat in self.seats.values_mut().filter(|seat| which(seat)) {
            seat.expires.get_or_insert(now.saturating_add(seat.timeouts.session));
        }
    }

    fn evict(&mut self, now: Duration, which: impl Fn(&Seat) -> bool) {
        let before = self.seats.len();
        self.seats.retain(|_, seat| !which(seat));
        if self.seats.len() < before {
            self.start_rebalance(now);
        }
    }

    fn start_rebalance(&mut self, now: Duration) {
        let timeout = self.seats.values().map(|seat| seat.timeouts.rebalance).max().unwrap_or_default();
        self.rebalance_deadline.get_or_insert(now.saturating_add(timeout));
    }

    fn finish_rebalance(&mut self, partitions: &dyn Fn(&str) -> i32) {
        self.rebalance_deadline = None;
        self.generation += 1;
        assign_ranges(self.seats.values_mut().collect(), partitions);
        for (member_id, seat) in &mut self.seats {
            seat.joined = false;
            if let Some(client) = self.clients.get_mut(&seat.client) {
                client.tell(seat.joined_event(member_id, self.generation));
            }
        }
    }
}

impl Seat {
    fn joined_event(&self, member_id: &str, generation: i32) -> GroupEvent {
        let member = Membership { generation, member_id: member_id.to_owned(), instance_id: self.instance_id.clone() };
        GroupEvent::Joined { member, partitions: self.partitions.clone() }
    }
}

/// The member id that holds a static client's instance id.
fn seat_of_instance(seats: &BTreeMap<String, Seat>, client: &Client) -> Option<String> {
    let holder = seats.iter().find(|(_, seat)| seat.instance_id.is_some() && seat.instance_id == client.instance_id);
    holder.map(|(member_id, _)| member_id.clone())
}

/// Kafka's range assignor: each topic is cut into runs, and the first members take the longer ones.
fn assign_ranges(mut seats: Vec<&mut Seat>, partitions: &dyn Fn(&str) -> i32) {
    seats.sort_by_key(|seat| (seat.instance_id.is_none(), seat.instance_id.clone()));
    seats.iter_mut().for_each(|seat| seat.partitions.clear());
    let topics: BTreeSet<_> = seats.iter().flat_map(|seat| seat.topics.iter().cloned()).collect();
    for topic in topics {
        let mut left = 0..partitions(&topic);
        let subscribers: Vec<_> = seats.iter_mut().filter(|seat| seat.topics.contains(&topic)).collect();
        for (waiting, seat) in (1..=subscribers.len()).rev().zip(subscribers) {
            let share = left.len().div_ceil(waiting);
            seat.partitions.extend(left.by_ref().take(share).map(|number| Partition::new(topic.clone(), number)));
        }
    }
}
