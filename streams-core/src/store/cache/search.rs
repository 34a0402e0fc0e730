//! Answering a query.

use super::Cache;
use crate::error::Result;
use crate::store::bytes::Direction;
use crate::store::search::{Page, Position, Remaining, Search};

impl<V> Cache<V> {
    /// It stops at `horizon`, where the page that this one will join ends.
    pub(super) fn page(&mut self, search: &Search, partition: i32, horizon: Option<&Position>) -> Result<Page> {
        self.check()?;
        let mut page = Page::default();
        let mut add = |cache: &mut Self, bucket| -> Result<bool> {
            let entry = cache.entries.at(bucket);
            let position = Position { key: entry.key.to_vec(), partition };
            if horizon.is_some_and(|horizon| position >= *horizon) {
                return Ok(false);
            }
            let value = cache.values.encode(&entry.key, &entry.row, &mut cache.buffer)?.value;
            Ok(page.push(position, value.unwrap_or_default().to_vec(), search.limit))
        };
        match search.remaining(partition) {
            Remaining::Key(key) => drop(self.find(key)?.map(|bucket| add(self, bucket)).transpose()?),
            Remaining::Span(mut span) => {
                while let Some(bucket) = self.seek_live(&mut span, Direction::Forward)?
                    && add(self, bucket)?
                {}
            }
        }
        Ok(page)
    }
}
