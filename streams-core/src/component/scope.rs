//! What a task and its operators share: where it is, what time it is, and what is due.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use super::{Receipt, Watermarks};
use crate::metrics::{Metrics, Tallies};
use crate::record::Origin;
use crate::time::{Clock, TaskTime, Timestamp};

/// The next deadline of each wall-clock schedule, by a hash of its identity.
pub(crate) type WallDeadlines = BTreeMap<u32, Timestamp>;

/// The encoded key at which each unfinished sweep goes on, by a hash of its identity.
pub(crate) type SweepPositions = BTreeMap<u32, Vec<u8>>;

pub(crate) struct Scope {
    pub partition: i32,
    /// Whether to make checks that are too costly for production.
    pub verify: bool,
    pub time: Rc<TaskTime>,
    /// Read once for each slice of records.
    pub wall: Cell<Timestamp>,
    /// The record in hand: its index in `topics`, and its offset.
    pub reading: Cell<Option<(usize, i64)>>,
    /// The one issued last.
    pub receipt: Cell<Option<Rc<Receipt>>>,
    /// Whether an async processor or an emitter is full, so that the task must take no more records.
    pub is_crowded: Cell<bool>,
    /// As last committed. Schedules take theirs when they are made again.
    pub restored_deadlines: RefCell<WallDeadlines>,
    pub wall_deadlines: RefCell<WallDeadlines>,
    pub watermarks: Watermarks,
    pub restored_sweeps: RefCell<SweepPositions>,
    pub sweeps: RefCell<SweepPositions>,
    pub tallies: Tallies,
    topics: Vec<Arc<str>>,
    stream_alarm: Cell<Timestamp>,
    wall_alarm: Cell<Timestamp>,
}

impl Scope {
    pub fn new(partition: i32, topics: Vec<Arc<str>>, verify: bool, metrics: &Metrics) -> Self {
        Self {
            partition,
            verify,
            time: Rc::default(),
            wall: Cell::new(Timestamp::MIN),
            reading: Cell::new(None),
            receipt: Cell::new(None),
            is_crowded: Cell::new(false),
            restored_deadlines: RefCell::default(),
            wall_deadlines: RefCell::default(),
            watermarks: Watermarks::default(),
            restored_sweeps: RefCell::default(),
            sweeps: RefCell::default(),
            tallies: Tallies::new(metrics),
            topics,
            stream_alarm: Cell::new(Timestamp::MAX),
            wall_alarm: Cell::new(Timestamp::MAX),
        }
    }

    pub fn origin(&self) -> Option<Origin<'_>> {
        self.reading.get().map(|reading| self.origin_of(reading))
    }

    pub fn origin_of(&self, (input, offset): (usize, i64)) -> Origin<'_> {
        Origin { topic: &self.topics[input], partition: self.partition, offset }
    }

    pub fn now(&self, clock: Clock) -> Timestamp {
        match clock {
            Clock::Stream => self.time.stream.get(),
            Clock::Wall => self.wall.get(),
        }
    }

    /// The earliest time at which an operator wants to be woken, or [`Timestamp::MAX`].
    pub fn alarm(&self, clock: Clock) -> &Cell<Timestamp> {
        match clock {
            Clock::Stream => &self.stream_alarm,
            Clock::Wall => &self.wall_alarm,
        }
    }

    /// Asks for every operator to be woken once `clock` reaches `time`. Waking clears the request.
    ///
    /// A time that has passed gives a wake-up before the next record, with room for a commit in between:
    /// that is how long work is done in bounded slices.
    pub fn wake_at(&self, clock: Clock, time: Timestamp) {
        self.alarm(clock).update(|alarm| alarm.min(time));
    }

    pub fn is_due(&self, clock: Clock) -> bool {
        let alarm = self.alarm(clock).get();
        alarm <= self.now(clock) && alarm != Timestamp::MAX
    }
}
