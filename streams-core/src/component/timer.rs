//! What a processor asks of time, beyond schedules.

use serde::{Deserialize, Serialize};

use crate::codec::Key;
use crate::time::{Clock, Timestamp};

/// The timer of a processor that has none. Add `timer = T` to its `#[processor]` to give it some.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum NoTimer {}

/// The watermark of a processor that gets none. Add `watermark` to its `#[processor]` to get a [`Timestamp`].
#[derive(Debug)]
pub enum NoWatermark {}

/// What can tell a processor's timers apart.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a timer",
    label = "timers are stored in order",
    note = "derive `Clone`, `PartialEq`, `Eq`, `PartialOrd`, `Ord`, `Hash`, `Serialize` and `Deserialize` for it"
)]
pub trait Timer: Key {}

#[diagnostic::do_not_recommend]
impl<T: Key> Timer for T {}

/// A [`Timestamp`], or [`NoWatermark`].
pub trait WatermarkArgument: Sized {
    const FROM: Option<fn(Timestamp) -> Self>;
}

impl WatermarkArgument for Timestamp {
    const FROM: Option<fn(Timestamp) -> Self> = Some(|time| time);
}

impl WatermarkArgument for NoWatermark {
    const FROM: Option<fn(Timestamp) -> Self> = None;
}

/// Sets a timer or, without a time, cancels it.
pub(crate) struct TimerChange<T> {
    pub timer: T,
    pub due: Option<(Clock, Timestamp)>,
}
