//! Using an annotated struct in a topology.

use super::Stream;
use super::wiring::{Declare, Recipe};

type Declaration<C> = Box<dyn FnOnce(&mut Declare) -> Recipe<C>>;

/// Builds one `C` for each task. The macros generate `C::supplier(..)`, which returns it.
#[must_use = "a supplier does nothing until it is given to `apply`"]
pub struct Supplier<C>(pub(super) Declaration<C>);

impl<C> Supplier<C> {
    /// `declare` runs once, while the topology is built.
    #[doc(hidden)]
    pub fn new(declare: impl FnOnce(&mut Declare) -> Recipe<C> + 'static) -> Self {
        Self(Box::new(declare))
    }
}

/// A struct that can be applied to a stream of `(K, V)`. The macros implement it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not take records of `({K}, {V})`",
    label = "its `input` differs from this stream",
    note = "change its `input`, or map the stream first"
)]
pub trait Component<K, V>: Sized {
    /// What [`Stream::apply`] returns.
    type Output;

    /// Adds the component to the graph.
    #[doc(hidden)]
    fn wire(input: Stream<K, V>, name: &str, supplier: Supplier<Self>) -> Self::Output;
}

impl<K: 'static, V: 'static> Stream<K, V> {
    /// Runs each record through a `#[processor]` or a `#[value_mapper]`, or ends the stream in an `#[emitter]`.
    ///
    /// `name` prefixes the component's private stores, repartition topic, settings and metrics, so one component
    /// can be used twice. A component with stores gets a repartition first if the key may have changed.
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// #[value_mapper(input = i64, output = i64)]
    /// struct Scale(#[param] i64);
    ///
    /// impl ValueMapper for Scale {
    ///     fn map(&self, value: i64) -> Result<i64> {
    ///         Ok(value * self.0)
    ///     }
    /// }
    ///
    /// assert_eq!(results(stream([("a", 2)]).apply("cents", Scale::supplier(100))), [("a", 200)]);
    /// ```
    pub fn apply<C: Component<K, V>>(self, name: &str, supplier: Supplier<C>) -> C::Output {
        C::wire(self, name, supplier)
    }
}
