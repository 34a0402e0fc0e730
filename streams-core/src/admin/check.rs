//! The checks of a start, without its changes; and its changes, without the start.

use std::task::Waker;

use super::inventory::specification;
use crate::broker::{Broker, Kafka, NewTopic};
use crate::cluster::{fit, missing_topics, patience, provision};
use crate::config::Settings;
use crate::deploy;
use crate::error::Result;
use crate::topology::{Blueprint, Shape};

/// Fails as a start would. Otherwise it returns a report.
pub(crate) fn check(blueprint: &Blueprint) -> Result<String> {
    let Blueprint { shape, settings, .. } = blueprint;
    let kafka = Kafka::new(settings)?;
    // Each kind of client can have settings of its own.
    kafka.fetcher(1, Waker::noop().clone())?;
    patience::until("connect a producer", || kafka.writer(None).map(Some))?;
    let missing = missing_topics(&kafka, &fit(&kafka, shape, settings)?, settings)?;
    let members = deploy::members(&kafka, settings)?.len();
    let mut report = format!(
        "Settings: valid\nConnection: reached {}\nGroup {}: {members} running\nTopics: yours exist, and fit\n",
        settings.bootstrap_servers, settings.application_id
    );
    report += &deploy::rehearse(&kafka, blueprint)?;
    if !missing.is_empty() {
        report += &list("\nThe first start, or `topics --create`, will create", &missing);
    }
    Ok(report)
}

/// Creates the internal topics that are missing, and says which.
pub(crate) fn create(shape: &Shape, settings: &Settings) -> Result<String> {
    let kafka = Kafka::new(settings)?;
    let shape = fit(&kafka, shape, settings)?;
    let missing = missing_topics(&kafka, &shape, settings)?;
    provision(&kafka, &shape, settings)?;
    Ok(if missing.is_empty() { "Every internal topic exists already\n".to_owned() } else { list("Created", &missing) })
}

fn list(title: &str, topics: &[NewTopic]) -> String {
    format!("{title}\n{}", String::from_iter(topics.iter().map(|topic| format!("  {}\n", specification(topic)))))
}
