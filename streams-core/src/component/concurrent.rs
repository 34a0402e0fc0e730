//! What an async processor implements.

use super::Types;
use crate::error::Result;
use crate::record::Record;

/// Makes a new value for each record with an async call, and keeps its key, timestamp and headers.
/// `#[processor(concurrency = N)]` asks for it.
///
/// A task runs up to `N` calls at once, but those for one key in order. They share the task's instance and its thread,
/// so they need not be `Send`, and must not block.
///
/// ```
/// use streams_core::prelude::*;
///
/// #[processor(input = (String, i64), output = (String, i64), concurrency = 100)]
/// struct Double;
///
/// impl AsyncProcessor for Double {
///     async fn process(&self, record: &Record<String, i64>) -> Result<i64> {
///         tokio::time::sleep(millis(10)).await;
///         Ok(record.value * 2)
///     }
/// }
///
/// #[topology(application_id = "doubler")]
/// struct App {
///     #[topic("numbers")]
///     numbers: Input<String, i64>,
///     #[topic("doubled")]
///     doubled: Output<String, i64>,
/// }
///
/// impl Topology for App {
///     fn build(self) -> Result<()> {
///         self.numbers.stream().apply("double", Double::supplier()).to(self.doubled);
///         Ok(())
///     }
/// }
///
/// let mut driver = TestDriver::<App>::new()?;
/// driver.send(App::NUMBERS, "a", 21)?;
/// assert_eq!(driver.take(App::DOUBLED)?, [("a".into(), 42)]);
/// # Ok::<(), Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` has `concurrency` but no async behaviour",
    note = "write `impl AsyncProcessor for {Self}` with an `async fn process`, or remove `concurrency`"
)]
pub trait AsyncProcessor: Types {
    /// Handles one record; write it as an `async fn`. After an error or a timeout it is called again, `retries` times,
    /// and then the record is a bad one. After an [`Error::transient`](crate::Error::transient) it always is.
    fn process(&self, record: &Record<Self::KeyIn, Self::ValueIn>) -> impl Future<Output = Result<Self::ValueOut>>;
}
