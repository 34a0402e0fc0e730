//! A task that is processing.

mod attempt;
mod commit;
mod opening;
mod waiting;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use super::inputs::{Input, Turn, next_turn};
use super::relay::Relay;
use super::setback::Safeguard;
use super::watermark::Timekeeper;
use super::{Claim, Errands, Fault, Services, Transaction, catch_panic, replica};
use crate::cluster::Layout;
use crate::component::Scope;
use crate::error::Result;
use crate::metrics::Sheet;
use crate::metrics::catalog::{STREAM_TIME, TASK_IDLE};
use crate::record::TaskId;
use crate::store::Shard;
use crate::time::{Clock, Now, Timestamp, Wake};
use crate::topology::{Lifecycle, Parts, StoreId};

/// How a task's slice ended, from the least to the most urgent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Pace {
    /// It has processed everything that the broker has for it.
    Dry,
    /// A record waits for a transaction on another input to end.
    Blocked,
    /// The broker has more, which has not arrived yet; or async calls have not ended yet.
    Starved,
    /// There is more work at hand.
    Busy,
}

pub(crate) struct Task {
    id: TaskId,
    services: Services,
    scope: Rc<Scope>,
    inputs: Vec<Input>,
    relay: Option<Relay>,
    operators: Vec<Rc<RefCell<dyn Lifecycle>>>,
    /// Those of the operators that use a watermark.
    timed: Vec<Rc<RefCell<dyn Lifecycle>>>,
    /// Those of the operators that work outside Kafka.
    errands: Errands,
    was_crowded: bool,
    /// How many of the operators the commit in progress has flushed.
    flushed: usize,
    timekeeper: Option<Timekeeper>,
    /// When the timekeeper next wants to look for idleness.
    next_tick: Wake,
    pub parts: Parts,
    shards: BTreeMap<StoreId, Shard>,
    /// The offsets that the task's memory corresponds to.
    claim: Claim,
    /// The inputs' positions at the last commit, or at the start.
    settled: Vec<i64>,
    /// Whether there is something to commit.
    touched: bool,
    /// Whether expired entries may be left to sweep.
    sweeping: bool,
    /// The stores whose changelogs the commit in progress writes.
    logged: Vec<StoreId>,
    /// The uptime at which it last took a record, or opened.
    idle_since: Duration,
    safeguard: Option<Safeguard>,
}

impl Task {
    /// The tasks upstream may read other topics now.
    pub fn refit(&mut self, layout: &Layout) {
        let shape = &self.services.blueprint.shape;
        self.relay = Relay::new(shape, layout, &shape.subtopologies[self.id.subtopology], &self.inputs);
    }

    /// Processes records until `budget` is spent.
    pub fn process(&mut self, out: &mut Transaction, now: Now, budget: &mut usize) -> Result<Pace, Fault> {
        self.scope.wall.set(now.wall);
        let horizon = self.services.blueprint.settings.horizon(now.wall);
        self.inputs.iter_mut().for_each(|input| input.refuse_after(horizon));
        self.inputs.iter_mut().for_each(|input| input.patience.set_clock(now.uptime));
        self.timekeeper.iter_mut().for_each(|keeper| keeper.set_clock(now));
        let before = *budget;
        let pace = self.guarded(|task| {
            if task.errands.all.is_empty() {
                task.run(out, now, budget)
            } else {
                task.run_with_errands(out, now, budget)
            }
        });
        let has_moved = self.inputs.iter().map(Input::position).ne(self.settled.iter().copied());
        self.touched |= has_moved;
        if has_moved && *budget != before {
            self.idle_since = now.uptime;
        }
        let mut pace = pace?;
        if let Some(keeper) = &mut self.timekeeper {
            let (has_news, next_tick) = keeper.tick(&self.inputs, self.services.broker.admin());
            (self.touched, self.next_tick) = (self.touched || has_news, next_tick);
            if self.scope.watermarks.due.get() && !self.scope.is_crowded.get() {
                pace = Pace::Busy;
            }
        }
        if self.sweeping || *budget != before {
            self.sweeping = false;
            for shard in self.shards.values_mut() {
                self.sweeping |= shard.expire()?;
                self.touched |= shard.is_dirty();
            }
        }
        Ok(if self.sweeping { Pace::Busy } else { pace })
    }

    fn run(&mut self, out: &mut Transaction, now: Now, budget: &mut usize) -> Result<Pace, Fault> {
        let broker = self.services.broker.clone();
        let admin = broker.admin();
        let mut unfinished = self.scope.is_due(Clock::Wall) && self.wake(Clock::Wall, out)?;
        loop {
            // Before the budget is checked, so that no commit comes between a record and the schedules that it sets off.
            unfinished = unfinished || self.scope.is_due(Clock::Stream) && self.wake(Clock::Stream, out)?;
            unfinished = unfinished || self.scope.watermarks.due.get() && self.advance(out)?;
            if unfinished || *budget == 0 {
                *budget = 0;
                return Ok(Pace::Busy);
            }
            if self.scope.is_crowded.get() {
                return Ok(Pace::Busy);
            }
            if self.safeguard.is_some() && self.is_put_off(out, now)? {
                return Ok(Pace::Blocked);
            }
            let turn = match &mut self.relay {
                None => next_turn(&mut self.inputs, admin)?,
                Some(relay) => relay.next_turn(&mut self.inputs, self.scope.now(Clock::Wall), admin)?,
            };
            match (turn, &mut self.timekeeper) {
                (Turn::Of(index), None) => drop(self.release(index, out, now)?),
                (Turn::Of(index), Some(_)) => {
                    let (time, ruled) = self.inputs[index].head_times();
                    if self.release(index, out, now)? {
                        self.timekeeper.iter_mut().for_each(|keeper| keeper.observe(index, time, ruled));
                    }
                }
                (Turn::Bad(index, setback), _) => self.settle(index, *setback, out, now)?,
                (Turn::Watermark(index, report), Some(keeper)) => keeper.hear(index, *report)?,
                // An earlier version of the topology used it.
                (Turn::Watermark(..), None) => {}
                (Turn::Nobody, _) => break,
            }
            *budget -= 1;
        }
        Ok(if self.inputs.iter().any(Input::is_behind) {
            Pace::Starved
        } else if self.inputs.iter().any(Input::has_head) {
            Pace::Blocked
        } else {
            Pace::Dry
        })
    }

    /// Wakes the operators, and says whether one of them has work left for another slice.
    fn wake(&mut self, clock: Clock, out: &mut Transaction) -> Result<bool> {
        self.touched = true;
        self.scope.alarm(clock).set(Timestamp::MAX);
        self.operators.iter().try_for_each(|operator| operator.borrow_mut().wake(clock, out))?;
        Ok(self.scope.is_due(clock))
    }

    /// Shows the operators their watermarks, and says whether one of them has work left for another slice.
    fn advance(&mut self, out: &mut Transaction) -> Result<bool> {
        self.touched |= !self.timed.is_empty();
        self.scope.watermarks.due.set(false);
        self.timed.iter().try_for_each(|operator| operator.borrow_mut().advance(out))?;
        Ok(self.scope.watermarks.due.get())
    }

    /// No record will ever come again, so every window can close.
    pub fn end_input(&mut self) {
        self.wind_down();
        if let Some(keeper) = &mut self.timekeeper {
            keeper.end_input(&self.inputs);
            self.touched = true;
        }
    }

    /// The application is stopping cleanly, so operators may want one more commit.
    pub fn wind_down(&mut self) {
        self.operators.iter().for_each(|operator| self.touched |= operator.borrow_mut().wind_down());
    }

    /// Runs users' code, and says where an error or a panic in it happened.
    fn guarded<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T, Fault>) -> Result<T, Fault> {
        match catch_panic(|| work(self)).unwrap_or_else(|panic| Err(panic.into())) {
            Err(Fault::Fatal(error)) => Err(Fault::Fatal(match self.scope.origin() {
                Some(origin) if error.is_transient() => error.context(format_args!("at {origin}")),
                Some(origin) => error.context(format_args!("bad record at {origin}")),
                None => error.context(format_args!("task {} failed", self.id)),
            })),
            other => other,
        }
    }

    /// When the next wall-clock schedule, or look for idleness, is due.
    pub fn next_alarm(&self, now: Now) -> Wake {
        if self.scope.is_crowded.get() {
            return Wake::Never;
        }
        let schedule = match self.scope.alarm(Clock::Wall).get() {
            Timestamp::MAX => Wake::Never,
            alarm => Wake::At(now.uptime.saturating_add(alarm.since(now.wall))),
        };
        self.retry_at()
            .into_iter()
            .chain(self.idles_until())
            .map(Wake::At)
            .fold(schedule.min(self.next_tick), Wake::min)
    }

    /// When a record that `max.task.idle.ms` holds up may next go.
    pub fn idles_until(&self) -> Option<Duration> {
        let deadline = self.inputs.iter().filter_map(|input| input.patience.deadline()).min();
        deadline.filter(|_| self.inputs.iter().any(Input::has_head))
    }

    pub fn is_touched(&self) -> bool {
        self.touched
    }

    pub fn shards_mut(&mut self) -> &mut BTreeMap<StoreId, Shard> {
        &mut self.shards
    }

    pub fn claim(&self) -> &Claim {
        &self.claim
    }

    pub fn offsets(&self) -> i64 {
        self.shards.values().map(Shard::offset).sum()
    }

    /// Brings the metrics up to date. Only between commits.
    pub fn report(&self, sheet: &mut Sheet, now: Now) {
        self.scope.tallies.publish();
        self.inputs.iter().zip(&self.settled).for_each(|(input, &committed)| input.report(sheet, committed));
        self.operators.iter().for_each(|operator| operator.borrow().report(sheet));
        self.shards.values().for_each(|shard| shard.report(sheet, self.id.partition));
        sheet.put(&TASK_IDLE, [&self.id], now.uptime.saturating_sub(self.idle_since).as_secs_f64());
        if self.scope.now(Clock::Stream) != Timestamp::MIN {
            sheet.put(&STREAM_TIME, [&self.id], self.scope.now(Clock::Stream).0 as f64 / 1e3);
        }
    }

    /// Only while nothing is uncommitted.
    pub fn maintain(&mut self, now: Now) -> Result<Wake> {
        replica::maintain(&mut self.shards, now)
    }

    /// Checkpoints the state. Only while nothing is uncommitted.
    pub fn close(mut self, now: Now) -> Result<()> {
        // The operators go last, so that what a processor writes as it closes cannot reach the checkpoint.
        std::mem::take(&mut self.shards).into_values().try_for_each(|shard| shard.close(now))
    }
}
