//! Runs a processor in one task.

use super::timers::Timers;
use crate::component::{Context, Outbox, Processor, Watermark, WatermarkArgument};
use crate::error::Result;
use crate::record::{Headers, Record};
use crate::time::{Clock, Timestamp};
use crate::topology::{Edge, Lifecycle};

/// Timers fired before a commit has its chance.
const SLICE: usize = 256;

pub(super) struct Running<P: Processor> {
    pub processor: P,
    pub cx: Context<P>,
    pub timers: Option<Timers<P::Timer>>,
    pub next: Edge<P::KeyOut, P::ValueOut>,
}

impl<P: Processor> Running<P> {
    pub fn process(&mut self, record: Record<P::KeyIn, P::ValueIn>) -> Result<()> {
        self.cx.begin(record.timestamp, record.headers.clone());
        self.processor.process(record, &mut self.cx)
    }

    /// Downstream runs only after the user's code has returned, so a shared store is never entered twice.
    pub fn call(&mut self, out: &mut dyn Outbox, callback: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        callback(self)
            .and_then(|()| self.cx.deliver(out))
            .and_then(|()| if self.cx.timer_changes.is_empty() { Ok(()) } else { self.change_timers() })
            .map_err(|error| error.context(format_args!("in `{}`", self.cx.name())))?;
        self.cx.forwarded.drain(..).try_for_each(|record| self.next.push(record, out))
    }

    fn change_timers(&mut self) -> Result<()> {
        let (Some(timers), Some(watermark)) = (&mut self.timers, &self.cx.watermark) else { return Ok(()) };
        for mut change in self.cx.timer_changes.drain(..) {
            match change.due {
                // Input has ended, and a timer that sets itself again would never stop.
                Some((Clock::Stream, _)) if watermark.get() == Timestamp::MAX => change.due = None,
                Some((Clock::Stream, at)) if at <= watermark.get() => watermark.look_again(),
                Some((Clock::Wall, at)) => self.cx.scope.wake_at(Clock::Wall, at),
                _ => {}
            }
            timers.apply(change)?;
        }
        Ok(())
    }

    /// Fires a slice of the timers that are due, and says whether there may be more.
    fn fire(&mut self, clock: Clock, now: Timestamp, out: &mut dyn Outbox) -> Result<bool> {
        for _ in 0..SLICE {
            let Some(timers) = &mut self.timers else { return Ok(false) };
            let Some((at, timer)) = timers.pop(clock, now)? else { return Ok(false) };
            self.cx.begin(at.max(Timestamp(0)), Headers::default());
            self.call(out, |running| running.processor.on_timer(timer, at, &mut running.cx))?;
        }
        Ok(true)
    }

    fn arm_wall_timers(&mut self) -> Result<()> {
        if let Some(timers) = &mut self.timers
            && let Some(first) = timers.agenda(Clock::Wall).first()?
        {
            self.cx.scope.wake_at(Clock::Wall, first);
        }
        Ok(())
    }

    /// Begins a callback that no record or deadline gives a time to, at `preferred` if that is a real one.
    fn begin_at(&mut self, preferred: Timestamp) {
        let times = [preferred, self.cx.now(Clock::Stream), self.cx.now(Clock::Wall)];
        let time = times.into_iter().find(|time| (Timestamp(0)..Timestamp::MAX).contains(time));
        self.cx.begin(time.unwrap_or_default(), Headers::default());
    }
}

impl<P: Processor> Lifecycle for Running<P> {
    fn start(&mut self, out: &mut dyn Outbox) -> Result<()> {
        self.call(out, |running| running.processor.init(&mut running.cx))?;
        self.cx.starting = false;
        self.arm_wall_timers()
    }

    fn undo(&mut self) {
        self.cx.undo();
    }

    fn wake(&mut self, clock: Clock, out: &mut dyn Outbox) -> Result<()> {
        self.call(out, |running| running.cx.run_schedules(clock, &mut running.processor))?;
        if clock == Clock::Wall {
            self.fire(clock, self.cx.now(clock), out)?;
            self.arm_wall_timers()?;
        }
        Ok(())
    }

    fn advance(&mut self, out: &mut dyn Outbox) -> Result<()> {
        let (Some(watermark), Some(argument)) = (&self.cx.watermark, P::Watermark::FROM) else { return Ok(()) };
        let (rose, time) = (watermark.rise(), watermark.get());
        if rose {
            self.begin_at(time);
            self.call(out, |running| running.processor.on_watermark(argument(time), &mut running.cx))?;
        }
        let unfinished = self.fire(Clock::Stream, time, out)?;
        self.cx.watermark.iter().for_each(if unfinished { Watermark::look_again } else { Watermark::pass_all });
        Ok(())
    }

    fn flush(&mut self, out: &mut dyn Outbox) -> Result<()> {
        self.begin_at(self.cx.now(Clock::Stream));
        self.call(out, |running| running.processor.on_flush(&mut running.cx))?;
        if let Some(watermark) = &self.cx.watermark {
            let due = self.timers.as_mut().map(|timers| timers.agenda(Clock::Stream).first_due(watermark.get()));
            watermark.set_waiting(due.transpose()?.flatten().is_some());
        }
        Ok(())
    }
}

impl<P: Processor> Drop for Running<P> {
    fn drop(&mut self) {
        if !self.cx.starting {
            self.processor.close();
        }
    }
}
