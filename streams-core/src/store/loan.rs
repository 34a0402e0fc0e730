//! A shard's database, lent to the threads that answer queries.

use std::ops::{ControlFlow, Deref};
use std::sync::{Arc, PoisonError, RwLock};

use super::archive::{read_row, scan_rows};
use super::backend::Database;
use super::bytes::{Direction, Span};
use super::row::Row;
use crate::error::{Result, StreamsError};

/// An open database. Dropping it waits for the reads in progress, so that the folder can be opened again at once.
pub(super) struct Lender {
    database: Arc<dyn Database>,
    pub loan: Loan,
}

impl From<Box<dyn Database>> for Lender {
    fn from(database: Box<dyn Database>) -> Self {
        let database = Arc::<dyn Database>::from(database);
        Self { loan: Loan(Arc::new(RwLock::new(Some(database.clone())))), database }
    }
}

impl Deref for Lender {
    type Target = dyn Database;

    fn deref(&self) -> &Self::Target {
        &*self.database
    }
}

impl Drop for Lender {
    fn drop(&mut self) {
        *self.loan.0.write().unwrap_or_else(PoisonError::into_inner) = None;
    }
}

#[derive(Clone)]
pub(super) struct Loan(Arc<RwLock<Option<Arc<dyn Database>>>>);

impl Loan {
    pub fn get(&self, key: &[u8], visit: impl FnOnce(Row<&[u8]>)) -> Result<(), StreamsError> {
        self.read(|database| read_row(database, key, &mut Vec::new(), &mut Vec::new()).map(visit))
    }

    pub fn scan(
        &self,
        span: &Span,
        direction: Direction,
        visit: impl FnMut(&[u8], Row<&[u8]>) -> ControlFlow<()>,
    ) -> Result<(), StreamsError> {
        self.read(|database| scan_rows(database, span, direction, [&mut Vec::new(), &mut Vec::new()], visit))
    }

    fn read(&self, read: impl FnOnce(&dyn Database) -> Result<()>) -> Result<(), StreamsError> {
        let database = self.0.read().unwrap_or_else(PoisonError::into_inner);
        read(database.as_deref().ok_or(StreamsError::Restoring)?)
            .map_err(|error| StreamsError::Failed(error.context("cannot read the local state")))
    }
}
