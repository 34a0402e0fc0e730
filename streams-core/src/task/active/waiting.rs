//! Processing in a task with errands: taking records only while there is room, and collecting the results.

use std::cell::RefCell;
use std::rc::Rc;

use super::{Pace, Task};
use crate::component::Receipt;
use crate::error::Result;
use crate::task::setback::Setback;
use crate::task::{Errands, Fault, Transaction};
use crate::time::Now;
use crate::topology::Errand;

impl Task {
    pub fn has_unfinished_errands(&self) -> bool {
        !self.errands.are_finished()
    }

    /// Whether its errands have limited its pace since the last commit.
    pub fn was_crowded(&self) -> bool {
        self.was_crowded
    }

    /// The task must be dropped afterwards.
    pub fn abandon_errands(&mut self) -> Errands {
        self.errands.abandon()
    }

    /// Finishes and flushes the operators in graph order, since a flush may give more work to an errand further down.
    /// Says whether it has come to the end. If not, call it again when the worker is woken.
    pub fn drain(&mut self, out: &mut Transaction, now: Now) -> Result<bool, Fault> {
        if self.errands.all.is_empty() {
            return Ok(true);
        }
        self.scope.wall.set(now.wall);
        self.guarded(|task| {
            while let Some(operator) = task.operators.get(task.flushed).cloned() {
                let is_unfinished = || operator.borrow().unfinished() > 0;
                if is_unfinished() {
                    task.collect(out, now)?;
                }
                if is_unfinished() {
                    return Ok(false);
                }
                operator.borrow_mut().flush(out)?;
                task.flushed += 1;
            }
            task.scope.is_crowded.set(false);
            Ok(true)
        })
    }

    pub(super) fn run_with_errands(
        &mut self,
        out: &mut Transaction,
        now: Now,
        budget: &mut usize,
    ) -> Result<Pace, Fault> {
        self.collect(out, now)?;
        if self.scope.is_crowded.get() {
            return Ok(Pace::Starved);
        }
        let pace = self.run(out, now, budget)?;
        // A result may have made a timer or a schedule due.
        let has_delivered = self.collect(out, now)?;
        Ok(if self.scope.is_crowded.get() {
            self.was_crowded = true;
            Pace::Starved
        } else if has_delivered {
            Pace::Busy
        } else if self.has_unfinished_errands() {
            pace.max(Pace::Starved)
        } else {
            pace
        })
    }

    /// Lets each errand go on, and sends its results downstream. Says whether there were any.
    fn collect(&mut self, out: &mut Transaction, now: Now) -> Result<bool, Fault> {
        let mut has_delivered = false;
        for index in 0..self.errands.all.len() {
            let errand = self.errands.all[index].clone();
            self.touched |= errand.borrow().unfinished() > 0;
            self.errands.poll(&errand);
            let next_result = || errand.borrow().next_result();
            while let Some(receipt) = next_result() {
                self.deliver(&errand, receipt, out, now)?;
                has_delivered = true;
                // The records that waited behind these can start.
                if next_result().is_none() {
                    self.errands.poll(&errand);
                }
            }
        }
        self.scope.is_crowded.set(self.errands.all.iter().any(|errand| errand.borrow().is_full()));
        Ok(has_delivered)
    }

    fn deliver(
        &mut self,
        errand: &RefCell<dyn Errand>,
        receipt: Option<Rc<Receipt>>,
        out: &mut Transaction,
        now: Now,
    ) -> Result<()> {
        self.scope.reading.set(receipt.as_ref().map(|receipt| receipt.reading));
        self.scope.receipt.set(receipt.clone());
        let setback = if self.keeps_undo_log() {
            self.attempt(out, |_, out| errand.borrow_mut().deliver(out))?
        } else {
            errand.borrow_mut().deliver(out).map(|()| None)?
        };
        self.scope.reading.set(None);
        self.scope.receipt.set(None);
        let outage = setback.as_ref().map(|setback| &setback.error).filter(|error| error.is_transient());
        errand.borrow_mut().settle(outage);
        match (setback.filter(|setback| !setback.error.is_transient()), receipt) {
            (Some(setback), Some(receipt)) => self.set_aside(&receipt, setback, out, now),
            (Some(setback), None) => Err(setback.error),
            (None, _) => Ok(()),
        }
    }

    /// The input has moved past this record, so unless it becomes a dead letter, nothing more may commit.
    fn set_aside(&mut self, receipt: &Receipt, setback: Setback, out: &mut Transaction, now: Now) -> Result<()> {
        // Without bytes, another result of the same input has made its dead letter.
        let (Some(bytes), Some(safeguard)) = (receipt.bytes.take(), &mut self.safeguard) else { return Ok(()) };
        let record = (bytes.as_raw(), self.scope.origin_of(receipt.reading));
        safeguard.set_aside(record, setback, &self.services, out, now).map_err(|setback| {
            self.scope.reading.set(Some(receipt.reading));
            setback.error
        })
    }
}
