//! Ties work that ends later to the input record that began it.

use std::cell::Cell;
use std::rc::Rc;

use super::Scope;
use crate::record::ByteRecord;

/// Shared by all that one input record has begun.
pub(crate) struct Receipt {
    /// As in [`Scope::reading`].
    pub reading: (usize, i64),
    /// The record as it was read, if it may become a dead letter and has not yet.
    pub bytes: Cell<Option<ByteRecord>>,
}

impl Scope {
    /// That of the record in hand.
    pub fn issue_receipt(&self) -> Option<Rc<Receipt>> {
        let reading = self.reading.get()?;
        let issued = self.receipt.take().filter(|receipt| receipt.reading == reading);
        let receipt = issued.unwrap_or_else(|| Rc::new(Receipt { reading, bytes: Cell::new(None) }));
        self.receipt.set(Some(receipt.clone()));
        Some(receipt)
    }
}
