//! A `#[source]` without its types. It runs beside the tasks, as a plain producer.

use futures_util::future::LocalBoxFuture;

use super::{Assembly, TopicId};
use crate::error::Result;
use crate::record::Record;

pub(crate) type ByteBatch = Vec<Record<Option<Vec<u8>>, Option<Vec<u8>>>>;

/// The methods of [`Source`](crate::Source).
pub(crate) trait ByteSource {
    fn init(&mut self) -> LocalBoxFuture<'_, Result<()>>;

    /// The outer error is the source's, and the inner one a record's that cannot be encoded.
    fn next(&mut self) -> LocalBoxFuture<'_, Result<Option<Result<ByteBatch>>>>;

    fn acknowledge(&mut self) -> LocalBoxFuture<'_, Result<()>>;

    fn close(&mut self) -> LocalBoxFuture<'_, ()>;
}

type Make = Box<dyn Fn(&mut Assembly) -> Result<Box<dyn ByteSource>> + Send + Sync>;

pub(crate) struct Feeder {
    pub name: String,
    pub topic: TopicId,
    pub make: Make,
}
