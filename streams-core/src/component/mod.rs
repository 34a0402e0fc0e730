//! The traits that users implement, and what their code sees of its task.

mod commons;
mod concurrent;
mod context;
mod emitter;
mod identity;
mod listener;
mod output;
mod receipt;
mod schedule;
mod scope;
mod source;
mod sweep;
mod timer;
mod watermark;

pub(crate) use self::commons::Commons;
pub use self::concurrent::AsyncProcessor;
pub use self::context::Context;
pub use self::emitter::{Batch, Emitter, EmitterTypes};
pub use self::identity::{Described, Identity};
pub use self::listener::{Event, Listener, Restore, State};
pub use self::output::Output;
pub(crate) use self::output::{Encoder, Outbox, Target};
pub(crate) use self::receipt::Receipt;
pub(crate) use self::scope::{Scope, SweepPositions, WallDeadlines};
pub use self::source::{Source, SourceTypes};
pub(crate) use self::timer::TimerChange;
pub(crate) use self::timer::WatermarkArgument;
pub use self::timer::{NoTimer, NoWatermark, Timer};
pub(crate) use self::watermark::{Gauge, Kept, KeptTimes, Mark, Watermark, Watermarks};
use crate::error::Result;
use crate::record::Record;
use crate::time::Timestamp;

/// The records that a processor takes and forwards. `#[processor]` implements it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not declared as a processor",
    note = "add `#[processor(input = (K, V), output = (K, V))]` to the struct"
)]
pub trait Types: Sized + 'static {
    /// The key that it takes.
    type KeyIn: 'static;
    /// The value that it takes.
    type ValueIn: 'static;
    /// The key that it forwards.
    type KeyOut: 'static;
    /// The value that it forwards.
    type ValueOut: 'static;
    /// What tells its timers apart: the `T` of `timer = T`, or else [`NoTimer`].
    type Timer: Timer;
    /// [`Timestamp`] with `watermark` or `timer = T`, or else [`NoWatermark`].
    type Watermark: WatermarkArgument;
}

/// Takes records and forwards any number. Each task has its own instance, on one thread, so it need not be `Send`.
///
/// Only stores outlive an instance. After a failure or a move, the task builds a new one.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has `#[processor]` but no behaviour",
    note = "write `impl Processor for {Self}` with a `process` method",
    note = "for an `AsyncProcessor`, add `concurrency = 16` to the attribute"
)]
pub trait Processor: Types {
    /// Handles one record. An error or a panic stops the application, and names the record.
    fn process(&mut self, record: Record<Self::KeyIn, Self::ValueIn>, cx: &mut Context<Self>) -> Result<()>;

    /// Runs once the task's stores are restored, before any record. The place to call [`Context::schedule`].
    fn init(&mut self, _cx: &mut Context<Self>) -> Result<()> {
        Ok(())
    }

    /// Runs for each timer that is due, by time and then by timer. See [`Context::set_timer`].
    fn on_timer(&mut self, _timer: Self::Timer, _at: Timestamp, _cx: &mut Context<Self>) -> Result<()> {
        Ok(())
    }

    /// Runs each time the watermark rises, before the timers that this makes due. It takes a [`Timestamp`] once the
    /// `#[processor]` says `watermark`. When input has ended for good, that is [`Timestamp::MAX`].
    fn on_watermark(&mut self, _time: Self::Watermark, _cx: &mut Context<Self>) -> Result<()> {
        Ok(())
    }

    /// Runs as each commit begins. What it forwards and stores is part of that commit.
    fn on_flush(&mut self, _cx: &mut Context<Self>) -> Result<()> {
        Ok(())
    }

    /// Runs when the task leaves this worker. Changes that it makes to stores are not kept.
    fn close(&mut self) {}
}

/// The values that a mapper takes and returns. `#[value_mapper]` implements it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not declared as a value mapper",
    note = "add `#[value_mapper(input = In, output = Out)]` to the struct"
)]
pub trait ValueTypes: Sized + 'static {
    /// The value that it takes.
    type In: 'static;
    /// The value that it returns.
    type Out: 'static;
}

/// Maps each value, and keeps its key, timestamp and headers.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has `#[value_mapper]` but no behaviour",
    note = "write `impl ValueMapper for {Self}` with a `map` method"
)]
pub trait ValueMapper: ValueTypes {
    /// Maps one value. An error or a panic stops the application, and names the record.
    fn map(&self, value: Self::In) -> Result<Self::Out>;
}
