//! What each field attribute asks of its type. One trait each, so that a mistake gives one error in our words.

use serde::de::DeserializeOwned;

use crate::component::Output;
use crate::metrics::Counter;
use crate::record::TopicId;
use crate::topology::Shared;

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a `#[param]`",
    label = "each task gets a clone, on its own thread",
    note = "use a type that is `Clone + Send + Sync`, such as an `Arc`, or build one for each task with `#[init(...)]`"
)]
pub trait Param: Clone + Shared {}

#[diagnostic::do_not_recommend]
impl<T: Clone + Shared> Param for T {}

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be read from a setting",
    label = "a `#[setting]` needs `Deserialize`",
    note = "add `#[message(json)]` to the type, or read a `String` and convert it in a field with `#[init(...)]`"
)]
pub trait Setting: DeserializeOwned {}

#[diagnostic::do_not_recommend]
impl<T: DeserializeOwned> Setting for T {}

#[diagnostic::on_unimplemented(message = "`{Self}` is not a metric", label = "a `#[metric]` field is a `Counter`")]
pub trait Metric: Clone + Shared {
    fn from_counter(counter: Counter) -> Self;
}

#[diagnostic::do_not_recommend]
impl Metric for Counter {
    fn from_counter(counter: Counter) -> Self {
        counter
    }
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an output topic",
    label = "an `#[output]` field is an `Output<K, V>`"
)]
pub trait OutputField: Param {
    fn topic(&self) -> OutputTopic;
}

/// Keeps the topic's id out of the public surface.
pub struct OutputTopic(pub(super) TopicId);

#[diagnostic::do_not_recommend]
impl<K: 'static, V: 'static> OutputField for Output<K, V> {
    fn topic(&self) -> OutputTopic {
        OutputTopic(self.topic)
    }
}

/// The type of a field without an attribute.
#[diagnostic::on_unimplemented(
    message = "nothing fills this field, and `{Self}` has no `Default`",
    label = "this field needs an attribute",
    note = "add `#[setting]` or `#[init(...)]`; or, in a component, `#[store]`, `#[param]` or `#[output]`; \
            or, in a topology, `#[topic(\"name\")]`"
)]
pub trait Unmarked {
    fn fill() -> Self;
}

#[diagnostic::do_not_recommend]
impl<T: Default> Unmarked for T {
    fn fill() -> Self {
        T::default()
    }
}
