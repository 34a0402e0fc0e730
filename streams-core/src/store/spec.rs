//! What is known of a store before it is opened.

use std::sync::Arc;
use std::time::Duration;

use crate::codec::Encoding;

#[derive(Clone, Debug)]
pub(crate) struct StoreSpec {
    pub name: Arc<str>,
    /// The changelog topic, unless the store is unlogged.
    pub changelog: Option<Arc<str>>,
    pub in_memory: bool,
    pub ttl: Option<Duration>,
    pub key: Encoding,
    pub value: Encoding,
}

/// What the cluster says of a store's changelog topic.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ChangelogInfo {
    pub topic_id: u128,
    pub tombstone_retention: Duration,
}
