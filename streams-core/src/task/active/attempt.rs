//! Processing one record in such a way that it can be undone.

use std::time::Duration;

use super::Task;
use crate::error::Result;
use crate::store::Shard;
use crate::task::inputs::Input;
use crate::task::setback::{Safeguard, Setback, Stage};
use crate::task::{Fault, Transaction, catch_panic};
use crate::time::Now;

impl Task {
    /// Call before the first record.
    pub fn keep_undo_log(&mut self) {
        self.inputs.iter_mut().for_each(Input::keep_copies);
        self.safeguard = Some(Safeguard::new(&self.services, true));
    }

    /// A safeguard that only a codec's outage has called for keeps none.
    #[inline]
    pub(super) fn keeps_undo_log(&self) -> bool {
        self.safeguard.as_ref().is_some_and(|safeguard| safeguard.undoes)
    }

    /// When the record that an outage has put off will be tried again.
    pub fn retry_at(&self) -> Option<Duration> {
        self.safeguard.as_ref()?.retry_at()
    }

    /// Processes an input's head record, and says whether it took effect.
    #[inline]
    pub(super) fn release(&mut self, index: usize, out: &mut Transaction, now: Now) -> Result<bool, Fault> {
        if !self.keeps_undo_log() {
            self.inputs[index].release(index, &self.scope, out)?;
            return Ok(true);
        }
        let setback = self.attempt(out, |task, out| task.inputs[index].release(index, &task.scope, out))?;
        if let Some(receipt) = self.scope.receipt.take() {
            let bytes = self.inputs[index].head_bytes();
            receipt.bytes.set(Some(bytes.into_owned()));
        }
        setback.map_or(Ok(true), |setback| self.settle(index, setback, out, now).map(|()| false))
    }

    /// Does `work`, and undoes it if it fails. Only in a task that keeps an undo log.
    pub(super) fn attempt(
        &mut self,
        out: &mut Transaction,
        work: impl FnOnce(&mut Self, &mut Transaction) -> Result<()>,
    ) -> Result<Option<Setback>> {
        let safeguard = self.safeguard.as_mut().expect("the task keeps an undo log");
        let stream_time = self.scope.time.stream.get();
        self.scope.time.attempt.set(safeguard.next_attempt());
        out.stage(safeguard.record_limit);
        let setback = match catch_panic(|| work(self, out)) {
            Ok(Ok(())) => None,
            Ok(Err(error)) => {
                Some(Setback { stage: if out.refused { Stage::Producing } else { Stage::Processing }, error })
            }
            Err(error) => Some(Setback { stage: Stage::Panic, error }),
        };
        if setback.is_some() {
            self.shards.values_mut().for_each(Shard::undo);
            self.operators.iter().for_each(|operator| operator.borrow_mut().undo());
            self.scope.time.stream.set(stream_time);
            self.scope.reading.set(None);
        }
        self.scope.time.attempt.set(0);
        out.unstage(setback.is_none())?;
        Ok(setback)
    }

    /// Whether the task has to wait for an outage. A record whose wait is over is made ready again.
    pub(super) fn is_put_off(&mut self, out: &mut Transaction, now: Now) -> Result<bool, Fault> {
        if let Some(index) = self.safeguard.as_mut().and_then(|safeguard| safeguard.take_due(now))
            && let Err(setback) = self.inputs[index].reload()
        {
            self.settle(index, *setback, out, now)?;
        }
        Ok(self.retry_at().is_some())
    }

    #[cold]
    pub(super) fn settle(
        &mut self,
        index: usize,
        setback: Setback,
        out: &mut Transaction,
        now: Now,
    ) -> Result<(), Fault> {
        let input = &mut self.inputs[index];
        if setback.stage == Stage::Decoding && setback.error.is_transient() {
            self.safeguard.get_or_insert_with(|| Safeguard::new(&self.services, false));
        }
        match &mut self.safeguard {
            Some(safeguard) => safeguard.settle((index, input), setback, &self.services, out, now),
            None => Err(setback.into_fault(input.origin())),
        }
    }
}
