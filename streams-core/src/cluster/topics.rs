//! The topics that the runtime creates, and their settings.

use std::sync::Arc;

use crate::broker::NewTopic;
use crate::config::Settings;

/// Records keep their event time, however far ahead of the broker's clock it is.
const EVENT_TIME: [(&str, &str); 2] =
    [("message.timestamp.type", "CreateTime"), ("message.timestamp.after.max.ms", "9223372036854775807")];

/// Holds reports and plans.
pub(crate) fn control(settings: &Settings) -> NewTopic {
    let name = format!("{}-group-control", settings.application_id);
    topic(settings, name.into(), 1, &[&[("cleanup.policy", "delete"), ("retention.ms", "86400000")]])
}

/// Holds the record of stores.
pub(crate) fn ledger(settings: &Settings) -> NewTopic {
    let name = format!("{}-stores-control", settings.application_id);
    topic(settings, name.into(), 1, &[&[("cleanup.policy", "compact")]])
}

/// Purged once read and never by age, which would lose records with old timestamps.
pub(crate) fn repartition(settings: &Settings, name: &Arc<str>, partitions: i32) -> NewTopic {
    let own = [("cleanup.policy", "delete"), ("retention.ms", "-1"), ("segment.bytes", "67108864")];
    topic(settings, name.clone(), partitions, &[&own, &EVENT_TIME])
}

/// Its segments are small because a restore reads the newest one uncompacted.
pub(crate) fn changelog(settings: &Settings, name: &Arc<str>, partitions: i32) -> NewTopic {
    let own = [("cleanup.policy", "compact"), ("segment.bytes", "134217728")];
    topic(settings, name.clone(), partitions, &[&own, &EVENT_TIME])
}

fn topic(settings: &Settings, name: Arc<str>, partitions: i32, entries: &[&[(&'static str, &str)]]) -> NewTopic {
    NewTopic {
        name,
        partitions,
        replication: settings.replication_factor,
        settings: entries.iter().copied().flatten().map(|&(key, value)| (key, value.to_owned())).collect(),
    }
}
