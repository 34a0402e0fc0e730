//! Totals that fail rather than wrap.

use std::any::type_name;
use std::sync::Arc;
use std::time::Duration;

use super::Fold;
use crate::codec::Data;
use crate::error::{Error, Result};
use crate::topology::Shared;

/// What `sum` can add up: integers, floats and `Duration`s, or a type of your own.
///
/// ```
/// # use streams_core::prelude::*;
/// #[derive(Clone, serde::Serialize, serde::Deserialize)]
/// struct Cents(i64);
///
/// impl streams_core::Summable for Cents {
///     fn plus(&self, amount: &Self) -> Option<Self> {
///         self.0.checked_add(amount.0).map(Self)
///     }
///
///     fn minus(&self, amount: &Self) -> Option<Self> {
///         self.0.checked_sub(amount.0).map(Self)
///     }
/// }
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be summed",
    note = "implement `Summable` for it, or use `aggregate_combining`"
)]
pub trait Summable: Data {
    /// `None` if the result does not fit.
    fn plus(&self, amount: &Self) -> Option<Self>;

    /// `None` if the result does not fit. A table's `sum` takes a changed row's old amount away.
    fn minus(&self, amount: &Self) -> Option<Self>;
}

macro_rules! summable {
    ($($number:ty),* => |$total:ident, $amount:ident| $plus:expr, $minus:expr) => {$(
        impl Summable for $number {
            #[inline]
            fn plus(&self, $amount: &Self) -> Option<Self> {
                let $total = self;
                $plus
            }

            #[inline]
            fn minus(&self, $amount: &Self) -> Option<Self> {
                let $total = self;
                $minus
            }
        }
    )*};
}
summable!(i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize, Duration =>
    |total, amount| total.checked_add(*amount), total.checked_sub(*amount));
// An amount that is itself infinite or NaN is no overflow.
summable!(f32, f64 => |total, amount|
    Some(total + amount).filter(|sum| sum.is_finite() || !total.is_finite() || !amount.is_finite()),
    total.plus(&-amount));

/// Adds one total to another, for the aggregate `name`.
pub(crate) fn adding<N: Summable>(name: &str) -> impl Fold<N, N> + use<N> {
    let name = Arc::<str>::from(name);
    move |total: &mut Option<N>, amount: N| {
        match total {
            Some(total) => *total = total.plus(&amount).ok_or_else(|| overflow::<N>(&name))?,
            None => *total = Some(amount),
        }
        Ok(())
    }
}

/// Adds each value's `amount` to a total, for the aggregate `name`.
pub(crate) fn summing<V, N: Summable, F: Fn(&V) -> N + Shared>(
    name: &str,
    amount: F,
) -> impl Fold<V, N> + use<V, N, F> {
    let add = adding(name);
    move |total: &mut Option<N>, value: V| add(total, amount(&value))
}

/// Takes an old amount out of a total and puts a new one in, for the aggregate `name`.
pub(crate) fn replace_amount<N: Summable>(name: &str, total: &mut N, old: Option<N>, new: Option<N>) -> Result<()> {
    let rest = old.map_or_else(|| Some(total.clone()), |old| total.minus(&old));
    let changed = if let Some(new) = new { rest.and_then(|rest| rest.plus(&new)) } else { rest };
    changed.map(|changed| *total = changed).ok_or_else(|| overflow::<N>(name))
}

#[cold]
fn overflow<N>(name: &str) -> Error {
    format!("the sum `{name}` overflows `{}`; have its amount return a wider type", type_name::<N>()).into()
}
