//! Whether a build may start on the state that the cluster holds: an earlier build's, or that of Kafka Streams.

mod java;
mod redeploy;

use std::collections::BTreeMap;

use self::redeploy::Redeploy;
pub(crate) use self::redeploy::recorded_repartitions;
use crate::broker::{Broker, Committed, Kafka};
use crate::cluster::replay::{Keyless, Replay, extents};
use crate::cluster::{fit, patience, provision};
use crate::error::Result;
use crate::record::Partition;
use crate::topology::Blueprint;

/// What the group has committed.
type Offsets = BTreeMap<Partition, Committed>;

/// Takes over from Kafka Streams if that ran last, refuses a change that would harm state, and records this build.
pub(crate) fn admit(kafka: &Kafka, blueprint: &Blueprint) -> Result<()> {
    let Blueprint { settings, legacy, .. } = blueprint;
    let shape = fit(kafka, &blueprint.shape, settings)?;
    java::Site { kafka, shape: &shape, settings, legacy }.take_over()?;
    let redeploy = Redeploy::judge(kafka, &shape, settings)?;
    if redeploy.has_news() {
        provision(kafka, &shape, settings)?;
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

fn members(kafka: &Kafka) -> Result<Vec<String>> {
    patience::until("look up the group", || kafka.group_members().map(Some))
}

fn offsets(kafka: &Kafka) -> Result<Offsets> {
    patience::until("read the group's offsets", || kafka.group_offsets().map(Some))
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
