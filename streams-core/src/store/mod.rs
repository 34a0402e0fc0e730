//! State: typed stores, their cache and changelog, and the back ends.

mod spec;

pub(crate) use self::spec::{ChangelogInfo, StoreSpec};
