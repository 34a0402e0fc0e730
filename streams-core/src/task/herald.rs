//! Tells the listener how one store follows its changelog. Every restore that starts then ends, or is abandoned.

use crate::component::{Event, Listener, Restore};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Following,
    Restoring,
    Restored,
}

pub(super) struct Herald {
    listener: Listener,
    phase: Phase,
    last: Option<Restore>,
}

impl Herald {
    pub fn new(listener: Listener) -> Self {
        Self { listener, phase: Phase::Following, last: None }
    }

    /// `is_whole` says whether the store has reached the target that the task waits for.
    pub fn tell(&mut self, now: Restore, is_active: bool, is_whole: bool) {
        if !is_active {
            self.abandon();
        }
        let has_moved = self.last.replace(now.clone()).is_some_and(|last| last.offset != now.offset);
        match self.phase {
            Phase::Following if is_active => self.enter(Phase::Restoring, Event::RestoreStarted(now.clone())),
            Phase::Restored if !is_whole => self.enter(Phase::Restoring, Event::RestoreStarted(now.clone())),
            Phase::Following if has_moved => self.listener.tell(Event::StandbyAdvanced(now.clone())),
            Phase::Restoring if has_moved => self.listener.tell(Event::RestoreAdvanced(now.clone())),
            _ => {}
        }
        if self.phase == Phase::Restoring && is_whole {
            self.enter(Phase::Restored, Event::RestoreEnded(now));
        }
    }

    fn enter(&mut self, phase: Phase, event: Event) {
        self.phase = phase;
        self.listener.tell(event);
    }

    fn abandon(&mut self) {
        if let (Phase::Restoring, Some(last)) = (std::mem::replace(&mut self.phase, Phase::Following), &self.last) {
            self.listener.tell(Event::RestoreAbandoned(last.clone()));
        }
    }
}

impl Drop for Herald {
    fn drop(&mut self) {
        self.abandon();
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc::channel;

    use super::*;

    #[test]
    fn a_restore_that_is_cut_short_is_abandoned_once() {
        let (sender, events) = channel();
        let mut herald = Herald::new(Listener::new(move |event| sender.send(event).unwrap()));
        let at = |offset| Restore { store: "counts".into(), partition: 0, offset, end: 9 };
        for (offset, is_active) in [(0, true), (2, true), (2, true), (2, false), (5, false), (5, true)] {
            herald.tell(at(offset), is_active, false);
        }
        drop(herald);
        let expected = [
            Event::RestoreStarted(at(0)),
            Event::RestoreAdvanced(at(2)),
            Event::RestoreAbandoned(at(2)),
            Event::StandbyAdvanced(at(5)),
            Event::RestoreStarted(at(5)),
            Event::RestoreAbandoned(at(5)),
        ];
        assert_eq!(Vec::from_iter(events), expected);
    }
}
