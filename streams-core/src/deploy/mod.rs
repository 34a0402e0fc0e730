//! Whether a build may start on the state that the cluster holds: an earlier build's, or that of Kafka Streams.

mod java;
mod redeploy;

use std::collections::BTreeMap;

use self::redeploy::Redeploy;
pub(crate) use self::redeploy::recorded_repartitions;
use crate::broker::{Broker, BrokerResult, Committed, Kafka};
use crate::cluster::replay::{Keyless, Replay, extents};
use crate::cluster::{fit, patience, provision, topics};
use crate::config::Settings;
use crate::error::Result;
use crate::record::Partition;
use crate::topology::Blueprint;

/// What the group has committed.
type Offsets = BTreeMap<Partition, Committed>;

/// Takes over from Kafka Streams if that ran last, refuses a change that would harm state, and records this build.
pub(crate) fn admit(kafka: &Kafka, blueprint: &Blueprint) -> Result<()> {
    let Blueprint { settings, legacy, .. } = blueprint;
    let shape = fit(kafka, &blueprint.shape, settings)?;
    // Before each step that cannot be undone, and after the topics are found, so that a mistyped name leaves no subject.
    let register = || blueprint.registered().map(drop);
    java::Site { kafka, shape: &shape, settings, legacy }.take_over(&register)?;
    let redeploy = Redeploy::judge(kafka, &shape, settings)?;
    if redeploy.has_news() {
        provision(kafka, &shape, settings)?;
        register()?;
        redeploy.record(kafka, settings)?;
    }
    Ok(())
}

/// Fails as [`admit`] would, but changes nothing. Returns lines for a report.
pub(crate) fn rehearse(kafka: &Kafka, blueprint: &Blueprint) -> Result<String> {
    let Blueprint { settings, legacy, .. } = blueprint;
    let shape = fit(kafka, &blueprint.shape, settings)?;
    let takeover = java::Site { kafka, shape: &shape, settings, legacy }.rehearse()?;
    Redeploy::judge(kafka, &shape, settings)?;
    Ok(takeover.unwrap_or_else(|| "State: this build can carry on with it\n".to_owned()))
}

pub(crate) fn members(kafka: &Kafka, settings: &Settings) -> Result<Vec<String>> {
    ask_coordinator(kafka, settings, "look up the group", Kafka::group_members)
}

fn offsets(kafka: &Kafka, settings: &Settings) -> Result<Offsets> {
    ask_coordinator(kafka, settings, "read the group's offsets", Kafka::group_offsets)
}

/// A new cluster has no coordinator at first, so the request times out and its client is replaced. A client with no
/// connection yet can lose its search for the coordinator in turn, and a question about a topic makes one.
fn ask_coordinator<T>(kafka: &Kafka, settings: &Settings, goal: &str, ask: fn(&Kafka) -> BrokerResult<T>) -> Result<T> {
    let (ledger, mut is_retry) = (topics::ledger(settings).name, false);
    patience::until(goal, || {
        if std::mem::replace(&mut is_retry, true) {
            kafka.admin().describe(&[&ledger])?;
        }
        ask(kafka).map(Some)
    })
}

/// Whether the group has yet to read some of a topic.
fn is_undrained(broker: &dyn Broker, topic: &str, offsets: &Offsets, keyless: Keyless) -> Result<bool> {
    let mut replay = Replay::new(broker)?;
    for (partition, held) in extents(broker, topic)? {
        let from = offsets.get(&partition).map_or(held.start, |committed| committed.offset.max(held.start));
        if replay.has_data(&partition, from..held.end, keyless)? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Fails with all the problems, if there are any.
fn refuse(title: &str, problems: &[String]) -> Result<()> {
    if problems.is_empty() {
        return Ok(());
    }
    Err(format!("{title}:{}", String::from_iter(problems.iter().map(|problem| format!("\n- {problem}")))).into())
}
