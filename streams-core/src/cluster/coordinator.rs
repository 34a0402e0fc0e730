//! One process's side of the protocol, as a state machine: join, report, plan, run, hold, and join again.

mod negotiation;
mod supervision;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::task::Waker;
use std::time::Duration;

use super::channel::Channel;
use super::crew::Crew;
use super::member::{self, Change, Member};
use super::records::{Control, Identity, Report};
use super::report::Standings;
use super::{Directory, Layout, Notice, Order, topics};
use crate::broker::{Broker, BrokerError, BrokerResult, Membership};
use crate::config::Settings;
use crate::error::{Error, Result};
use crate::record::{Partition, TaskId};
use crate::store::Disk;
use crate::time::{Now, Wake};
use crate::topology::Shape;

/// A generation that has no plan by then is given up.
const PLAN_TIMEOUT: Duration = Duration::from_secs(5);
const RETRY_DELAY: Duration = Duration::from_millis(50);

enum Phase {
    /// Between generations.
    Joining,
    Planning(Round),
    Running {
        generation: i32,
        /// The tasks that move here once they are warm.
        warming: BTreeSet<TaskId>,
        move_at: Option<Duration>,
        /// Its active and standby tasks.
        tasks: BTreeSet<TaskId>,
    },
    Stopping,
}

/// A generation that has no plan yet.
struct Round {
    member: Membership,
    deadline: Duration,
    has_reported: bool,
    /// Whether this member leads, and has yet to publish the plan.
    owes_plan: bool,
    peers: Vec<String>,
}

/// Keeps the process in its group, and tells its workers what to run.
pub(crate) struct Coordinator {
    broker: Arc<dyn Broker>,
    shape: Arc<Shape>,
    settings: Arc<Settings>,
    disk: Arc<Disk>,
    layout: Arc<Layout>,
    member: Member,
    channel: Channel,
    crew: Crew,
    phase: Phase,
    standings: Standings,
    /// By generation and member id. They may arrive before this member hears of their generation.
    reports: BTreeMap<(i32, String), Report>,
    /// The members of the last plan obeyed.
    roster: Vec<Identity>,
    directory: Option<Arc<Directory>>,
    /// Where this instance serves HTTP.
    pub endpoint: Option<String>,
    /// Transactional ids whose owners have left, perhaps with a transaction open.
    abandoned: Vec<String>,
    survey_at: Option<Duration>,
    /// The last passing failure, so that an outage is logged once.
    trouble: Option<BrokerError>,
    outcome: Option<Result<()>>,
}

impl Coordinator {
    pub fn new(
        broker: Arc<dyn Broker>,
        shape: Arc<Shape>,
        settings: Arc<Settings>,
        disk: Arc<Disk>,
        layout: Layout,
        waker: Waker,
    ) -> Self {
        let instance = member::instance_name(&settings, &disk);
        Self {
            member: Member::new(broker.clone(), layout.source_topics(&shape), &settings, instance, waker.clone()),
            channel: Channel::new(broker.clone(), Partition::new(topics::control(&settings).name, 0), waker),
            crew: Crew::new(settings.threads),
            layout: Arc::new(layout),
            phase: Phase::Joining,
            standings: Standings::default(),
            reports: BTreeMap::new(),
            roster: Vec::new(),
            directory: None,
            endpoint: None,
            abandoned: Vec::new(),
            survey_at: None,
            trouble: None,
            outcome: Some(Ok(())),
            broker,
            shape,
            settings,
            disk,
        }
    }

    pub fn step(&mut self, now: Now) -> Wake {
        let idle = Wake::At(now.uptime + self.settings.heartbeat_interval);
        if !matches!(self.phase, Phase::Stopping) {
            match self.advance(now.uptime) {
                Ok(wake) => {
                    self.trouble = None;
                    return wake.min(idle);
                }
                Err(BrokerError::Fatal(reason)) => self.fail(reason.into()),
                Err(error) => {
                    if self.trouble.as_ref() != Some(&error) {
                        tracing::warn!("waiting for the cluster: {error}");
                    }
                    self.trouble = Some(error);
                    return Wake::At(now.uptime + RETRY_DELAY);
                }
            }
        }
        // The group is not answered meanwhile, so the generation lasts until the workers have committed.
        if !self.crew.has_ended() {
            return idle;
        }
        // A user who names the instance expects it back soon, and its tasks to wait for it.
        self.member.close(self.settings.group_instance_id.is_none());
        Wake::Never
    }

    /// Step the coordinator after this.
    pub fn notify(&mut self, notice: Notice) {
        match notice {
            Notice::Held { worker, tasks } => self.crew.held(worker, tasks),
            Notice::Warm { generation, task } => {
                if matches!(self.phase, Phase::Running { generation: current, .. } if current == generation) {
                    self.standings.warm.insert(task);
                }
            }
            Notice::Ended { worker, result } => {
                self.crew.ended(worker);
                match result {
                    Ok(()) => self.stop(),
                    Err(error) => self.fail(error),
                }
            }
        }
    }

    /// Each order with its worker, to be delivered in this order.
    pub fn orders(&mut self) -> impl Iterator<Item = (usize, Order)> + '_ {
        self.crew.orders.drain(..)
    }

    /// Has its next step look for new topics and partitions.
    pub fn survey_now(&mut self) {
        self.survey_at = Some(Duration::ZERO);
    }

    /// Stops the workers, and then leaves the group.
    pub fn stop(&mut self) {
        self.phase = Phase::Stopping;
        self.crew.stop();
    }

    /// The first fatal error, if any. It is there to take once `step` has returned [`Wake::Never`].
    pub fn outcome(&mut self) -> Option<Result<()>> {
        self.outcome.take_if(|_| self.crew.has_ended())
    }

    /// Where the last plan that it obeyed put every task.
    pub fn directory(&self) -> Option<&Arc<Directory>> {
        self.directory.as_ref()
    }

    pub fn is_running(&self) -> bool {
        matches!(self.phase, Phase::Running { .. })
    }

    pub fn is_stopping(&self) -> bool {
        matches!(self.phase, Phase::Stopping)
    }

    /// Why its last step could not reach the cluster.
    pub fn trouble(&self) -> Option<&BrokerError> {
        self.trouble.as_ref()
    }

    fn fail(&mut self, error: Error) {
        match self.outcome {
            Some(Ok(())) => self.outcome = Some(Err(error)),
            _ => tracing::error!("while stopping: {error}"),
        }
        self.stop();
    }

    fn advance(&mut self, uptime: Duration) -> BrokerResult<Wake> {
        // Reading starts before joining, so that no report for one of our generations is missed.
        if matches!(self.phase, Phase::Joining) && self.crew.is_holding() {
            self.channel.connect()?;
        }
        while let Some(change) = self.member.poll(uptime)? {
            self.follow(change, uptime);
        }
        if self.crew.is_holding() && self.member.rejoin()? {
            return Ok(Wake::Now);
        }
        for control in self.channel.receive()? {
            match control {
                Control::Plan(plan) => self.obey(plan),
                Control::Report(it) => drop(self.reports.insert((it.generation, it.member.member_id.clone()), it)),
            }
        }
        // Orders are delivered between steps, and must not wait for a call to the broker.
        if !self.crew.orders.is_empty() {
            return Ok(Wake::Now);
        }
        match self.phase {
            Phase::Planning(_) => self.negotiate(uptime),
            Phase::Running { .. } => self.supervise(uptime),
            Phase::Joining | Phase::Stopping => Ok(Wake::Never),
        }
    }

    fn follow(&mut self, change: Change, uptime: Duration) {
        match change {
            Change::Began { member, leads } => {
                self.reports.retain(|(generation, _), _| *generation >= member.generation);
                let deadline = uptime + PLAN_TIMEOUT;
                self.phase = Phase::Planning(Round {
                    member,
                    deadline,
                    has_reported: false,
                    owes_plan: leads,
                    peers: Vec::new(),
                });
            }
            Change::Ended { lost } => {
                if lost {
                    tracing::warn!("the group has gone on without this instance; joining again");
                    self.standings = Standings { warm: BTreeSet::new(), is_stale: true };
                }
                self.crew.hold(lost);
                self.phase = Phase::Joining;
            }
        }
    }

    /// The workers carry on until the group answers by ending the generation.
    fn rebalance(&mut self) -> Wake {
        self.member.force_rebalance();
        self.phase = Phase::Joining;
        Wake::Now
    }
}
