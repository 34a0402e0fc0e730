//! What is timed. To add a case, add a line to one of the lists.

mod asynchronous;
mod operators;
mod stores;

use streams_core::prelude::*;

use crate::app::{App, Results};
use crate::input::Feed;
use crate::pipeline::Operator;
use crate::queries::Question;

pub struct Case {
    pub name: &'static str,
    pub feed: Feed,
    pub subject: Subject,
    pub settings: &'static [(&'static str, &'static str)],
    /// What to time once the load is in, in place of the load itself.
    pub question: Option<Question>,
}

#[derive(Clone, Copy)]
pub enum Subject {
    Topology(fn(&App) -> Results),
    Pipeline(Option<Operator>),
}

const PIPELINES: &[Case] = &[
    pipeline("pipeline/copy", None),
    pipeline(
        "pipeline/filter",
        Some(("jsonContentFilter", r#"{"field.1.path": "amount", "field.1.expression": "[2-6]."}"#)),
    ),
    pipeline(
        "pipeline/aggregate",
        Some((
            "jsonContentAggregator",
            r#"{
        "waitStrategy.name": "messageCount", "pipelineId": "p", "documentType": "t", "forwardRawData": "false",
        "field.1.name": "owner", "field.1.path": "owner", "field.1.type": "STRING"}"#,
        )),
    ),
];

const fn pipeline(name: &'static str, operator: Option<Operator>) -> Case {
    Case { name, feed: Feed::Items, subject: Subject::Pipeline(operator), settings: &[], question: None }
}

const fn case(name: &'static str, feed: Feed, build: fn(&App) -> Results) -> Case {
    Case { name, feed, subject: Subject::Topology(build), settings: &[], question: None }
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
        PIPELINES,
    ]
    .into_iter()
    .flatten()
}

pub fn named(name: &str) -> Result<&'static Case> {
    all().find(|case| case.name == name).ok_or_else(|| format!("there is no case `{name}`").into())
}
