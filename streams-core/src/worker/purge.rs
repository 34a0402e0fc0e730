//! Deleting repartition records once they are committed. They never expire by age, so old input can be replayed.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::broker::Committed;
use crate::record::Partition;
use crate::task::Services;
use crate::time::{Now, Wake};
use crate::topology::Shape;

#[derive(Default)]
pub(super) struct Purge {
    below: BTreeMap<Partition, i64>,
    next: Duration,
}

impl Purge {
    pub fn note(&mut self, shape: &Shape, offsets: Vec<(Partition, Committed)>) {
        let internal = offsets.into_iter().filter(|(partition, _)| shape.is_repartition(&partition.topic));
        self.below.extend(internal.map(|(partition, committed)| (partition, committed.offset)));
    }

    pub fn run(&mut self, services: &Services, now: Now) -> Wake {
        if self.below.is_empty() {
            return Wake::Never;
        } else if now.uptime < self.next {
            return Wake::At(self.next);
        }
        self.next = now.uptime.saturating_add(services.blueprint.settings.purge_interval);
        self.finish(services);
        Wake::Never
    }

    pub fn finish(&mut self, services: &Services) {
        if !self.below.is_empty() {
            services.broker.admin().purge(&Vec::from_iter(std::mem::take(&mut self.below)));
        }
    }
}
