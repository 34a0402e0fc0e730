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
        'search: for remaining in search.remaining(partition) {
            match remaining {
                Remaining::Key(key) => {
                    if let Some(bucket) = self.find(key)?
                        && !add(self, bucket)?
                    {
                        break;
                    }
                }
                Remaining::Span(mut span) => {
                    while let Some(bucket) = self.seek_live(&mut span, Direction::Forward)? {
                        if !add(self, bucket)? {
                            break 'search;
                        }
                    }
                }
            }
        }
        Ok(page)
    }
}
