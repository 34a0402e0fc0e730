//! How a record becomes part of a result, or of several.

use std::sync::Arc;

use crate::dsl::aggregate::Fold;
use crate::error::Result;

pub(super) struct Folds<V, A, F> {
    pub add: Arc<F>,
    pub sharing: Sharing<V, A>,
}

/// How one record gets into several results.
pub(super) enum Sharing<V, A> {
    /// Each takes a copy of the record.
    Copy(fn(&V) -> V),
    /// Each merges a copy of what the record makes alone.
    Merge(Arc<dyn Fold<A, A>>),
}

impl<V, A: Clone, F: Fold<V, A>> Folds<V, A, F> {
    /// Returns a way to add the value to any number of results.
    pub fn shared(&self, value: V) -> Result<impl Fn(&mut Option<A>) -> Result<()> + '_> {
        let (mut alone, mut kept) = (None, None);
        match self.sharing {
            Sharing::Copy(_) => kept = Some(value),
            Sharing::Merge(_) => (self.add)(&mut alone, value)?,
        }
        Ok(move |result: &mut Option<A>| match (&self.sharing, &kept, &alone) {
            (Sharing::Copy(copy), Some(value), _) => (self.add)(result, copy(value)),
            (Sharing::Merge(merge), _, Some(alone)) => merge(result, alone.clone()),
            _ => Ok(()),
        })
    }
}

impl<V, A, F> Folds<V, A, F> {
    pub fn merge(&self) -> Option<&Arc<dyn Fold<A, A>>> {
        match &self.sharing {
            Sharing::Merge(merge) => Some(merge),
            Sharing::Copy(_) => None,
        }
    }
}
