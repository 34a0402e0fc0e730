//! The traits that users implement, and what their code sees of its task.

mod commons;
mod context;
mod output;
mod schedule;
mod scope;
mod sweep;
mod watermark;

pub(crate) use self::commons::Commons;
pub use self::context::Context;
pub use self::output::Output;
pub(crate) use self::output::{Encoder, Outbox, Target};
pub(crate) use self::scope::{Scope, SweepPositions, WallDeadlines};
pub(crate) use self::watermark::{Gauge, KeptTimes, Mark, Watermark, Watermarks};
use crate::error::Result;
use crate::record::Record;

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
}

/// Takes records and forwards any number. Each task has its own instance, on one thread, so it need not be `Send`.
///
/// Only stores outlive an instance. After a failure or a move, the task builds a new one.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has `#[processor]` but no behaviour",
    note = "write `impl Processor for {Self}` with a `process` method"
)]
pub trait Processor: Types {
    /// Handles one record. An error or a panic stops the application, and names the record.
    fn process(&mut self, record: Record<Self::KeyIn, Self::ValueIn>, cx: &mut Context<Self>) -> Result<()>;

    /// Runs once the task's stores are restored, before any record. The place to call [`Context::schedule`].
    fn init(&mut self, _cx: &mut Context<Self>) -> Result<()> {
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
