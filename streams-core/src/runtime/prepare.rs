//! What a process does before it starts its coordinator and its workers.

use std::sync::Arc;

use crate::cluster::{Layout, fit, provision};
use crate::error::Result;
use crate::task::Services;

/// Fits the topology to the cluster's partition counts, and creates the topics that it then needs.
pub(super) fn prepare(services: &Services) -> Result<(Services, Layout)> {
    let Services { blueprint, broker, .. } = services;
    let blueprint = blueprint.for_process(fit(&**broker, &blueprint.shape, &blueprint.settings)?);
    let layout = provision(&**broker, &blueprint.shape, &blueprint.settings)?;
    Ok((Services { blueprint: Arc::new(blueprint), ..services.clone() }, layout))
}
