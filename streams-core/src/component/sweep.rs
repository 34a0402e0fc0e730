//! A scheduled walk over a whole store, in slices with commits between them.

use std::rc::Rc;
use std::time::Duration;

use super::schedule::Schedule;
use super::{Context, Types};
use crate::codec::{Data, Key};
use crate::error::Result;
use crate::record::Headers;
use crate::store::KeyValueStore;
use crate::time::{Clock, Timestamp};

/// Entries visited before a commit has its chance.
const SLICE: usize = 256;

/// Visits a slice from an encoded key on, and returns where the next one starts.
type Slice<P> = Rc<dyn Fn(&mut P, &mut Context<P>, &[u8]) -> Result<Option<Vec<u8>>>>;

pub(super) struct Sweep<P: Types> {
    schedule: Schedule,
    slice: Slice<P>,
}

impl<P: Types> Context<P> {
    /// Like [`schedule`](Self::schedule), but calls `visit` for each entry of this task's part of `store`, in the
    /// order of the keys. It may change the store and forward. Call this in `init`.
    ///
    /// A loop over a large store would outlast its transaction. A sweep commits as it goes, and after a restart or
    /// a move it carries on where it was. The task's input waits until it ends.
    pub fn schedule_sweep<K: Key, V: Data>(
        &mut self,
        every: Duration,
        clock: Clock,
        store: &KeyValueStore<K, V>,
        visit: fn(&mut P, K, V, &mut Self) -> Result<()>,
    ) {
        let store = store.share();
        let slice: Slice<P> = Rc::new(move |processor, cx, start| {
            let mut scan = store.iter_from(start);
            for _ in 0..SLICE {
                let Some((key, value)) = scan.next().transpose()? else { return Ok(None) };
                visit(processor, key, value, cx)?;
            }
            Ok(Some(scan.position()))
        });
        let identity = format!("{} sweep {}", self.name(), self.sweeps.len());
        let schedule = Schedule::start(every, clock, &identity, self.starting, &self.scope);
        if let Some(position) = self.scope.restored_sweeps.borrow_mut().remove(&schedule.id) {
            self.scope.sweeps.borrow_mut().insert(schedule.id, position);
            self.scope.wake_at(clock, Timestamp::MIN);
        }
        self.sweeps.push(Sweep { schedule, slice });
    }

    /// Does a slice of each of the clock's sweeps that is due or under way. One that comes due again meanwhile
    /// skips that turn, or a slow sweep would keep the input waiting for ever.
    pub(super) fn run_sweeps(&mut self, clock: Clock, processor: &mut P) -> Result<()> {
        for index in 0..self.sweeps.len() {
            let Sweep { schedule, slice } = &mut self.sweeps[index];
            if schedule.clock != clock {
                continue;
            }
            let (id, slice, fresh) = (schedule.id, Rc::clone(slice), schedule.take_due(&self.scope).then(Vec::new));
            let Some(start) = self.scope.sweeps.borrow_mut().remove(&id).or(fresh) else { continue };
            self.begin(self.scope.now(clock), Headers::default());
            if let Some(next) = slice(processor, self, &start)? {
                self.scope.sweeps.borrow_mut().insert(id, next);
                self.scope.wake_at(clock, Timestamp::MIN);
            }
        }
        Ok(())
    }
}
