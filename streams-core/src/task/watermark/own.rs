//! The watermark of the user's topics that a task reads.
//!
//! Their records take turns by time, so the highest timestamp of any speaks for all. The watermark trails it by as
//! much as the most cautious topic's rule last did, which by default is 1 ms.

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use super::report::Extent;
use crate::broker::Admin;
use crate::component::{Kept, Watermarks};
use crate::task::inputs::Input;
use crate::time::{Timestamp, Wake, millis};

struct Topic {
    input: usize,
    highest: Rc<Cell<Timestamp>>,
    watermark: Rc<Cell<Timestamp>>,
}

pub(super) struct Own {
    topics: Vec<Topic>,
    /// What idleness, or the end of input, has raised it to.
    floor: Rc<Cell<Timestamp>>,
    /// Where the inputs stood at the last look.
    positions: Vec<i64>,
    /// The uptime up to which idleness has been counted.
    idle_since: Duration,
}

impl Own {
    /// Each input comes with its source's name. So the topics of a pattern share their times, and any number of
    /// them fit in an offset's metadata.
    pub fn new(timed: &[(usize, &str)], marks: &Watermarks) -> Self {
        let topic = |&(input, source): &(usize, &str)| Topic {
            input,
            highest: marks.keep(Kept::Highest(source)),
            watermark: marks.keep(Kept::Topic(source)),
        };
        let topics = timed.iter().map(topic).collect();
        Self { topics, floor: marks.keep(Kept::Idle), positions: Vec::new(), idle_since: Duration::ZERO }
    }

    /// Notes a processed record, and says whether the watermark may have risen.
    #[inline]
    pub fn observe(&self, input: usize, time: Timestamp, ruled: Option<Timestamp>) -> bool {
        let Some(topic) = self.topics.iter().find(|topic| topic.input == input) else { return false };
        let raise = |cell: &Cell<Timestamp>, time: Timestamp| cell.replace(cell.get().max(time)) < time;
        raise(&topic.highest, time) | raise(&topic.watermark, ruled.unwrap_or(time - millis(1)))
    }

    #[inline]
    pub fn watermark(&self) -> Timestamp {
        let highest = self.topics.iter().map(|topic| topic.highest.get()).max().unwrap_or(Timestamp::MIN);
        let started = self.topics.iter().filter(|topic| topic.highest.get() != Timestamp::MIN);
        let derived = started.map(|topic| topic.watermark.get() + highest.since(topic.highest.get())).min();
        derived.unwrap_or(Timestamp::MIN).max(self.floor.get())
    }

    /// Whether any input has moved since the last call.
    pub fn has_moved(&mut self, inputs: &[Input], now: Duration) -> bool {
        let positions = self.topics.iter().map(|topic| inputs[topic.input].position());
        let moved = positions.clone().ne(self.positions.iter().copied());
        if moved {
            self.positions.clear();
            self.positions.extend(positions);
            self.idle_since = now;
        }
        moved
    }

    pub fn extent(&self, inputs: &[Input]) -> Extent {
        let inputs = self.topics.iter().map(|topic| &inputs[topic.input]);
        Extent::of(inputs.map(|input| (&input.partition, input.position())))
    }

    /// Each time that `timeout` passes with every input at its end, moves the watermark on by the time passed.
    /// Says whether it did, and when to call again.
    pub fn follow_clock(
        &mut self,
        timeout: Duration,
        inputs: &[Input],
        now: Duration,
        admin: &dyn Admin,
    ) -> (bool, Wake) {
        let (watermark, idle) = (self.watermark(), now.saturating_sub(self.idle_since));
        if watermark == Timestamp::MIN || watermark == Timestamp::MAX {
            return (false, Wake::Never);
        }
        let mut moved = false;
        if idle >= timeout {
            self.idle_since = now;
            moved = Extent::are_whole(&[&self.extent(inputs)], admin).is_some_and(|whole| whole[0]);
        }
        if moved {
            self.floor.set(watermark + idle);
        }
        (moved, Wake::At(self.idle_since + timeout))
    }

    pub fn end(&self) {
        self.floor.set(Timestamp::MAX);
    }
}
