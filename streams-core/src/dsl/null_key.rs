//! Null keys, which producers spread over all partitions.

use serde::de::value::{Error, UnitDeserializer};

use crate::codec::Key;

/// The key that is written as null, if `K` has one.
pub(super) fn null_key<K: Key>() -> Option<K> {
    K::deserialize(UnitDeserializer::<Error>::new()).ok()
}

/// Tells whether a key is an `Option`'s `None`, which joins match with nothing. `()` is an ordinary key.
pub(super) fn is_none_test<K: Key>() -> impl Fn(&K) -> bool + Copy {
    let is_optional = size_of::<K>() > 0 && null_key::<K>().is_some();
    move |key| is_optional && null_key::<K>().as_ref() == Some(key)
}
