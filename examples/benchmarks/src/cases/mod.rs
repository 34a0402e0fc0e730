//! What is timed. To add a case, add a line to one of the lists.

mod asynchronous;
mod operators;
mod stores;

use streams_core::prelude::*;

use crate::app::{App, Results};
use crate::input::Feed;
use crate::queries::Question;

pub struct Case {
    pub name: &'static str,
    pub feed: Feed,
    pub build: fn(&App) -> Results,
    pub settings: &'static [(&'static str, &'static str)],
    /// What to time once the load is in, in place of the load itself.
    pub question: Option<Question>,
}

const fn case(name: &'static str, feed: Feed, build: fn(&App) -> Results) -> Case {
    Case { name, feed, build, settings: &[], question: None }
}

pub fn all() -> impl Iterator<Item = &'static Case> {
    use self::operators::*;
    [
        STATELESS,
        AGGREGATES,
        WINDOWS,
        TABLES,
        JOINS,
        stores::STORES,
        asynchronous::ASYNC,
        CODECS,
        stores::QUERIES,
        NEXMARK,
    ]
    .into_iter()
    .flatten()
}

pub fn named(name: &str) -> Result<&'static Case> {
    all().find(|case| case.name == name).ok_or_else(|| format!("there is no case `{name}`").into())
}
