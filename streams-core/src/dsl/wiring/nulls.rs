//! Applies a codec that a `#[topic]` names: to the `T` of an `Option<T>`, so that `None` is null, or else to the
//! whole type.
//!
//! A macro cannot see through a type alias, so the compiler chooses. `Nulls::<T>::RULE` is the inherent constant
//! if `T` is an `Option`, and the trait's otherwise.

use std::marker::PhantomData;

use crate::codec::{Codec, Format};

pub struct Nulls<T>(PhantomData<T>);

impl<T> Nulls<Option<T>> {
    pub const RULE: NullIsNone<T> = NullIsNone(PhantomData);
}

pub trait NotAnOption<T> {
    const RULE: NeverNull<T> = NeverNull(PhantomData);
}

impl<T> NotAnOption<T> for Nulls<T> {}

pub struct NullIsNone<T>(PhantomData<T>);

impl<T> NullIsNone<T> {
    pub const fn format<C: Codec<T>>(self) -> Format<Option<T>> {
        Format::nullable::<C>()
    }
}

pub struct NeverNull<T>(PhantomData<T>);

impl<T> NeverNull<T> {
    pub const fn format<C: Codec<T>>(self) -> Format<T> {
        Format::of::<C>()
    }
}
