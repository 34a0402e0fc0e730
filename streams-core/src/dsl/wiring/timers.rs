//! A processor's timers: each by its identity in one store, and by its time in another.

use super::{Declare, Recipe};
use crate::codec::Key;
use crate::component::TimerChange;
use crate::dsl::timed::Durability;
use crate::error::Result;
use crate::store::{Agenda, KeyValueStore};
use crate::time::{Clock, Timestamp};

pub(super) struct Timers<T> {
    set: KeyValueStore<T, (Clock, Timestamp)>,
    stream: Agenda<T>,
    wall: Agenda<T>,
}

impl<T: Key> Timers<T> {
    pub fn declare(declare: &mut Declare) -> Recipe<Self> {
        let set = declare.helper_store("timers", Durability::DEFAULT);
        let agenda = declare.helper_store("timers-agenda", Durability::DEFAULT);
        Recipe::new(move |task| {
            let (stream, wall) = (Agenda::new(task.store(agenda), 0), Agenda::new(task.store(agenda), 1));
            Ok(Self { set: task.store(set), stream, wall })
        })
    }

    pub fn apply(&mut self, TimerChange { timer, due }: TimerChange<T>) -> Result<()> {
        let before = self.set.get(&timer)?;
        if before == due {
            return Ok(());
        }
        if let Some((clock, at)) = before {
            self.agenda(clock).remove(at, &timer)?;
        }
        if let Some((clock, at)) = due {
            self.agenda(clock).insert(at, &timer, ())?;
        }
        self.set.set_now(&timer, due)
    }

    /// Removes the first timer of this clock, if it is due.
    pub fn pop(&mut self, clock: Clock, now: Timestamp) -> Result<Option<(Timestamp, T)>> {
        let Some(due) = self.agenda(clock).pop(now)? else { return Ok(None) };
        self.set.discard(&due.key.1)?;
        Ok(Some(due.key))
    }

    pub fn agenda(&mut self, clock: Clock) -> &mut Agenda<T> {
        match clock {
            Clock::Stream => &mut self.stream,
            Clock::Wall => &mut self.wall,
        }
    }
}
