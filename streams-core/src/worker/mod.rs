//! A worker: a state machine that owns some tasks, the clients that feed them, and their transaction.
//!
//! There is one recovery path. After an abort, a fenced writer or an unknown outcome, the worker drops its tasks
//! and its writer, and reopens them from what is committed, as after a crash.

mod clients;
mod commit;
mod globals;
mod leash;
mod meters;
mod mirrors;
mod processing;
mod purge;
mod takeover;
mod waits;

use std::collections::{BTreeMap, VecDeque};
use std::task::Waker;
use std::time::Duration;

use tracing::warn;

use self::clients::Clients;
use self::commit::Commits;
use self::globals::Globals;
use self::meters::Meters;
use self::mirrors::Mirrors;
use self::processing::Slices;
use self::purge::Purge;
use self::takeover::Takeover;
use self::waits::Waits;
use crate::cluster::{Assignment, Notice, Order, Warmth};
use crate::error::{Error, Result};
use crate::record::TaskId;
use crate::task::{Fault, Services, Task};
use crate::time::{Now, Wake, millis, secs};

/// An idle worker still looks at its clients this often.
const LONGEST_SLEEP: Duration = secs(1);
const FIRST_BACKOFF: Duration = millis(20);

pub(crate) struct Worker {
    index: usize,
    services: Services,
    orders: VecDeque<Order>,
    notices: Vec<Notice>,
    /// `None` while holding.
    assignment: Option<Assignment>,
    tasks: BTreeMap<TaskId, Task>,
    takeover: Takeover,
    /// After the tasks and replicas, whose feeds must be dropped first.
    clients: Clients,
    globals: Globals,
    slices: Slices,
    commits: Commits,
    waits: Waits,
    purge: Purge,
    meters: Meters,
    mirrors: Mirrors,
    /// After a recovery, it waits until then, and each time twice as long until a commit succeeds.
    resume_at: Duration,
    backoff: Duration,
    /// The unreadable record that it stops for, once the work before it is committed.
    stopping_for: Option<Error>,
    /// From then on tasks keep an undo log, or a flaky service could abort every transaction.
    has_met_outage: bool,
    /// It commits what it has, and its tasks then do nothing. Restores, standbys and queries go on.
    pub is_paused: bool,
    /// If not, its owner calls [`Worker::report`].
    pub reports_itself: bool,
    ended: bool,
}

impl Worker {
    pub fn new(index: usize, services: Services, waker: Waker) -> Self {
        services.blueprint.showcase.attend(index, waker.clone());
        Self {
            index,
            globals: Globals::new(index, waker.clone()),
            clients: Clients::new(index, services.clone(), waker),
            meters: Meters::new(&services.blueprint.metrics),
            services,
            orders: VecDeque::new(),
            notices: Vec::new(),
            assignment: None,
            tasks: BTreeMap::new(),
            takeover: Takeover::default(),
            slices: Slices::default(),
            commits: Commits::default(),
            waits: Waits::default(),
            purge: Purge::default(),
            mirrors: Mirrors::default(),
            resume_at: Duration::ZERO,
            backoff: FIRST_BACKOFF,
            stopping_for: None,
            has_met_outage: false,
            is_paused: false,
            reports_itself: true,
            ended: false,
        }
    }

    pub fn order(&mut self, order: Order) {
        self.orders.push_back(order);
    }

    pub fn notices(&mut self) -> impl Iterator<Item = Notice> + '_ {
        self.notices.drain(..)
    }

    pub fn tasks(&self) -> impl Iterator<Item = (&TaskId, &Task)> {
        self.tasks.iter()
    }

    /// Tells every task that its input has ended for good. Only while no commit is in progress.
    pub fn end_input(&mut self) {
        self.tasks.values_mut().for_each(Task::end_input);
    }

    /// When work that an outage has put off will next be tried.
    pub fn retry_at(&self, now: Now) -> Option<Duration> {
        let look_again = self.is_held_up().then_some(now.uptime + FIRST_BACKOFF);
        self.tasks
            .values()
            .filter_map(Task::retry_at)
            .chain(look_again)
            .chain(self.globals.retry_at())
            .chain(Some(self.resume_at).filter(|at| *at > now.uptime))
            .min()
    }

    pub fn has_committed(&self) -> bool {
        !self.commits.in_progress() && !self.tasks.values().any(Task::is_touched)
    }

    /// Does a bounded slice of work.
    pub fn step(&mut self, now: Now) -> Wake {
        if self.ended {
            return Wake::Never;
        }
        self.measure(now);
        self.slices.fit(now);
        self.commits.note_age(now, &self.services.blueprint.settings);
        match self.advance(now).and_then(|wake| Ok(self.show_stores().map(|()| wake)?)) {
            Ok(wake) => {
                if wake < Wake::At(now.uptime + LONGEST_SLEEP) {
                    self.meters.note_work();
                }
                return wake;
            }
            Err(Fault::Recover(reason)) => self.recover(&reason, now),
            Err(Fault::Unreadable(error)) => self.stopping_for = Some(error),
            Err(Fault::Fatal(error)) if error.is_transient() => {
                self.has_met_outage = true;
                self.recover(&error.to_string(), now);
            }
            // The coordinator will find out too. If that was not the cause, the error comes again afterwards.
            Err(Fault::Fatal(error)) if self.has_lost_a_match() => self.recover(&error.to_string(), now),
            Err(Fault::Fatal(error)) => self.end(Err(error)),
        }
        Wake::Now
    }

    fn advance(&mut self, now: Now) -> Result<Wake, Fault> {
        self.waits.poll(&self.services.blueprint.settings)?;
        if self.commits.is_due()
            && let Some(wake) = self.await_errands(now)?
        {
            return Ok(wake);
        }
        if self.commits.in_progress() {
            self.continue_commit(now)?;
        } else if self.stopping_for.is_some() || !self.orders.is_empty() {
            self.obey(now)?;
        } else if now.uptime < self.resume_at {
            return Ok(Wake::At(self.resume_at));
        } else if let Some(assignment) = &self.assignment {
            self.clients.poll()?;
            let (loaded, mut wake) = self.globals.step(&self.services, &assignment.layout, now)?;
            if loaded {
                wake = wake.min(self.take_over(now)?);
                // Before a task that has just started changes anything.
                self.show_stores()?;
                wake = wake.min(self.process(now)?);
            }
            let wake = wake.min(self.purge.run(&self.services, now));
            return Ok(wake.min(Wake::At(now.uptime + LONGEST_SLEEP)));
        } else {
            return Ok(Wake::At(now.uptime + LONGEST_SLEEP));
        }
        Ok(Wake::Now)
    }

    /// Every order waits for the open transaction to end.
    fn obey(&mut self, now: Now) -> Result<(), Fault> {
        if matches!(self.orders.front(), Some(Order::Stop)) && self.assignment.is_some() && self.stopping_for.is_none()
        {
            let running = self.tasks.iter_mut().filter(|(id, _)| self.takeover.is_claimed(**id));
            running.for_each(|(_, task)| task.wind_down());
        }
        if self.tasks.values().any(Task::is_touched) {
            if let Some(Order::Hold { lost: true }) = self.orders.front() {
                return Err(Self::lost_place());
            }
            self.commits.begin();
            return Ok(());
        }
        if let Some(error) = self.stopping_for.take() {
            self.close_all(now)?;
            return Err(Fault::Fatal(error));
        }
        match self.orders.pop_front() {
            Some(Order::Hold { .. }) => {
                // Its tasks may move, and nothing must be written for them after their next owners have begun.
                (self.assignment, self.waits) = (None, Waits::default());
                let active =
                    self.tasks.iter().map(|(&task, open)| Warmth { task, active: true, offsets: open.offsets() });
                let tasks = active.chain(self.takeover.warmth()).collect();
                self.notices.push(Notice::Held { worker: self.index, tasks });
            }
            Some(Order::Run(assignment)) => {
                self.accept(&assignment, now)?;
                self.assignment = Some(assignment);
                (self.resume_at, self.backoff) = (Duration::ZERO, FIRST_BACKOFF);
            }
            Some(Order::Stop) => {
                self.purge.finish(&self.services);
                let closed = self.close_all(now);
                self.end(closed);
            }
            None => {}
        }
        Ok(())
    }

    fn lost_place() -> Fault {
        Fault::Recover("this instance has lost its place in the group".into())
    }

    fn has_lost_a_match(&self) -> bool {
        self.assignment.as_ref().is_some_and(|it| it.layout.has_lost_a_match(self.services.broker.admin()))
    }

    fn recover(&mut self, reason: &str, now: Now) {
        warn!(worker = self.index, "{reason}; going back to the last commit");
        self.meters.recoveries.increment();
        self.services.blueprint.metrics.note_error(now.wall, format_args!("worker {}: {reason}", self.index));
        if let Err(error) = self.commits.abandon(&self.services.blueprint.settings) {
            return self.end(Err(error));
        }
        self.drop_uncommitted();
        self.slices = Slices::default();
        self.resume_at = now.uptime + self.backoff;
        self.backoff = (self.backoff * 2).min(LONGEST_SLEEP);
    }

    fn drop_uncommitted(&mut self) {
        self.clients.abort();
        self.waits.forget_commit();
        self.tasks.clear();
        self.takeover.restart(self.assignment.as_ref());
    }

    fn close_all(&mut self, now: Now) -> Result<()> {
        std::mem::take(&mut self.tasks).into_values().try_for_each(|task| task.close(now))?;
        self.takeover.keep_replicas(|_| false, now)
    }

    fn end(&mut self, result: Result<()>) {
        self.drop_uncommitted();
        self.takeover = Takeover::default();
        self.waits = Waits::default();
        self.ended = true;
        self.notices.push(Notice::Ended { worker: self.index, result });
    }
}
