//! One process's side of the protocol, as a state machine: join, report, plan, run, hold, and join again.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::task::Waker;
use std::time::Duration;

use super::channel::Channel;
use super::crew::Crew;
use super::member::{self, Change, Member};
use super::records::{Control, Identity, Plan, Report};
use super::report::{self, Standings};
use super::{Directory, Layout, Notice, Order, layout, patterns, planner, topics};
use crate::broker::{Broker, BrokerError, BrokerResult, Membership};
use crate::config::{Guarantee, Settings};
use crate::error::{Error, Result};
use crate::record::{Partition, TaskId};
use crate::store::Disk;
use crate::time::{Now, Wake};
use crate::topology::{Shape, Subtopology};

/// A generation that has no plan by then is given up.
const PLAN_TIMEOUT: Duration = Duration::from_secs(5);
/// How long a warm task waits for the others, so that one rebalance moves them all.
const MOVE_DELAY: Duration = Duration::from_secs(5);
/// How often topics are checked for new partitions, and patterns for new topics.
const SURVEY_INTERVAL: Duration = Duration::from_secs(10);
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

    fn negotiate(&mut self, uptime: Duration) -> BrokerResult<Wake> {
        // While this instance was out of the group, the application may have been reset.
        if self.standings.is_stale && matches!(self.phase, Phase::Planning(Round { has_reported: false, .. })) {
            self.survey()?;
        }
        let Phase::Planning(round) = &mut self.phase else { return Ok(Wake::Now) };
        let generation = round.member.generation;
        if uptime >= round.deadline {
            tracing::warn!(generation, "no plan arrived; starting another generation");
            return Ok(self.rebalance());
        }
        if !round.has_reported {
            let open = self.crew.open_tasks().map(|(_, warmth)| warmth);
            self.channel.publish(&Control::Report(Report {
                generation,
                member: Identity {
                    member_id: round.member.member_id.clone(),
                    instance: member::instance_name(&self.settings, &self.disk),
                    threads: self.settings.threads,
                    endpoint: self.endpoint.clone(),
                    shard: self.settings.shard.map(|shard| shard.index),
                },
                zone: report::zone(&self.settings),
                tags: self.settings.rack_tags.clone(),
                shard: self.settings.shard,
                subtopologies: self.standings.offers(&self.shape, &self.layout, &self.disk.offsets(), open),
            }))?;
            round.has_reported = true;
            return Ok(Wake::Now);
        }
        if round.owes_plan {
            if round.peers.is_empty() {
                round.peers = self.member.peers()?;
            }
            if round.peers.is_empty() {
                return Ok(Wake::At(uptime + RETRY_DELAY));
            }
            if let Some(reports) = round.peers.iter().map(|id| self.reports.get(&(generation, id.clone()))).collect() {
                // A write that fails may still arrive, and a generation must never have two plans.
                round.owes_plan = false;
                let plan = planner::plan(generation, reports, self.settings.standby_replicas);
                self.channel.publish(&Control::Plan(plan))?;
                return Ok(Wake::Now);
            }
        }
        Ok(Wake::At(round.deadline))
    }

    fn obey(&mut self, plan: Plan) {
        let Phase::Planning(Round { member, .. }) = &self.phase else { return };
        let generation = member.generation;
        if plan.generation != generation {
            return;
        }
        let Some(share) = planner::share(&plan, &member.member_id, &self.shape) else { return };
        tracing::info!(
            generation,
            instances = plan.members.len(),
            active = share.active.len(),
            standby = share.standby.len(),
            "running a new plan"
        );
        self.crew.run(member, &self.layout, &share.active, &share.standby);
        self.directory = Directory::new(&plan, &member.member_id, &self.shape, &self.crew.orders).map(Arc::new);
        if self.settings.guarantee == Guarantee::ExactlyOnce {
            let departed = planner::departed_workers(&self.roster, &plan.members, &member.member_id);
            self.abandoned = departed.map(|(name, worker)| member::writer_id(&self.settings, name, worker)).collect();
        }
        self.roster = plan.members;
        self.reports.retain(|(reported, _), _| *reported > generation);
        self.standings.is_stale = false;
        self.standings.warm.retain(|task| share.standby.binary_search(task).is_ok());
        let tasks = share.active.iter().chain(&share.standby).copied().collect();
        self.phase = Phase::Running { generation, warming: share.warming, move_at: None, tasks };
    }

    fn supervise(&mut self, uptime: Duration) -> BrokerResult<Wake> {
        // Making a writer aborts the id's open transaction, which new owners would otherwise wait out.
        if let Some(id) = self.abandoned.pop() {
            if let Err(error) = self.broker.writer(Some(&id)) {
                tracing::warn!("any transaction that `{id}` left open must time out: {error}");
            }
            return Ok(Wake::Now);
        }
        let Phase::Running { warming, move_at, tasks, .. } = &mut self.phase else { return Ok(Wake::Now) };
        if !warming.is_disjoint(&self.standings.warm)
            && (warming.is_subset(&self.standings.warm) || uptime >= *move_at.get_or_insert(uptime + MOVE_DELAY))
        {
            return Ok(self.rebalance());
        }
        if uptime >= *self.survey_at.get_or_insert(uptime + SURVEY_INTERVAL) {
            self.survey_at = None;
            let is_assigned = |store: &str, partition| {
                let has_store = |part: &Subtopology| part.stores.iter().any(|&id| *self.shape.store(id).name == *store);
                let subtopology = self.shape.subtopologies.iter().position(has_store);
                subtopology.is_some_and(|subtopology| tasks.contains(&TaskId { subtopology, partition }))
            };
            self.disk.clean_up(is_assigned, self.settings.state_cleanup_delay, uptime);
            let fresh = self.survey()?;
            if fresh != *self.layout {
                tracing::info!("a topic has gained partitions, or other topics match a pattern");
                if fresh.matched != self.layout.matched {
                    self.member.read(fresh.source_topics(&self.shape));
                }
                self.layout = Arc::new(fresh);
                return Ok(self.rebalance());
            }
        }
        Ok(Wake::Never)
    }

    /// The layout as the topics now have it. Fails if the state no longer fits them.
    fn survey(&self) -> BrokerResult<Layout> {
        let matching = patterns::discover(self.broker.admin(), &self.shape)?;
        let mut names = layout::names(&self.shape);
        names.extend(matching.iter().map(String::as_str));
        let existing = layout::existing(&names, self.broker.admin().describe(&names)?);
        layout::refresh(&self.shape, &self.layout, &existing).map_err(|error| BrokerError::Fatal(error.to_string()))
    }

    /// The workers carry on until the group answers by ending the generation.
    fn rebalance(&mut self) -> Wake {
        self.member.force_rebalance();
        self.phase = Phase::Joining;
        Wake::Now
    }
}
