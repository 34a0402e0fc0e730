//! Records from outside Kafka.

use super::{Described, Identity};
use crate::error::Result;
use crate::record::Record;

/// The records that a source gives. `#[source]` implements it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not declared as a source",
    note = "add `#[source(output = (K, V))]` to the struct"
)]
pub trait SourceTypes: Described + Sized + 'static {
    /// The key that it gives.
    type Key: 'static;
    /// The value that it gives.
    type Value: 'static;
}

/// Feeds a topic from outside Kafka, at least once. Implement its methods as plain `async fn`s; they run on tokio.
///
/// Each process has one instance, on a thread of its own. After an error or a panic it is closed, and `init` is
/// called again after a growing back-off. It should then give again whatever has not been acknowledged.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has `#[source]` but no behaviour",
    note = "write `impl Source for {Self}` with an `async fn next`"
)]
pub trait Source: SourceTypes {
    /// Waits for records, and gives all that are at hand, since each batch waits for the broker. `None` ends the
    /// source. When the application stops, a call that is waiting is dropped.
    #[allow(clippy::type_complexity, reason = "an implementation spells the type out")]
    fn next(&mut self) -> impl Future<Output = Result<Option<Vec<Record<Self::Key, Self::Value>>>>>;

    /// Connects. If the first call fails, so does the application's start, unless the error is
    /// [transient](crate::Error::transient).
    fn init(&mut self, _identity: &Identity) -> impl Future<Output = Result<()>> {
        async { Ok(()) }
    }

    /// Kafka has the last batch, so the outside may forget it.
    fn acknowledge(&mut self) -> impl Future<Output = Result<()>> {
        async { Ok(()) }
    }

    /// Follows each `init`, even one that failed: after an error, after the last batch, or when the application
    /// stops. It is given two seconds.
    fn close(&mut self) -> impl Future<Output = ()> {
        async {}
    }
}
