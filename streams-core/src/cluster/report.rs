//! What this process tells the group about itself.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::assign::Standing;
use super::records::Offer;
use super::{Layout, Warmth, layout, planner};
use crate::config::Settings;
use crate::record::TaskId;
use crate::topology::{Shape, Subtopology};

pub(super) fn zone(settings: &Settings) -> String {
    settings.zone.clone().unwrap_or_else(|| hostname::get().unwrap_or_default().to_string_lossy().into_owned())
}

/// What the process knows of its state, beyond what its workers say.
#[derive(Default)]
pub(super) struct Standings {
    /// The standbys that have reached the end of their changelogs.
    pub warm: BTreeSet<TaskId>,
    /// Whether the group has gone on without this process since its last plan.
    pub is_stale: bool,
}

impl Standings {
    /// `stored` is each store partition on disk, with its changelog offset.
    pub fn offers<'a>(
        &self,
        shape: &Shape,
        layout: &Layout,
        stored: &[(Arc<str>, i32, i64)],
        open: impl Iterator<Item = &'a Warmth>,
    ) -> Vec<Offer> {
        let parts = || shape.subtopologies.iter().enumerate();
        let homes: BTreeMap<_, _> = parts()
            .flat_map(|(index, part)| part.stores.iter().map(move |&id| (&shape.store(id).name, index)))
            .collect();
        let mut state = BTreeMap::new();
        for (store, partition, offset) in stored {
            if let Some(&subtopology) = homes.get(store) {
                state.entry(TaskId { subtopology, partition: *partition }).or_insert((Standing::Behind, 0)).1 += offset;
            }
        }
        state.extend(open.map(|warmth| (warmth.task, (self.standing(warmth), warmth.offsets))));

        let offer = |(subtopology, part): (usize, &Subtopology)| {
            let matched = part.sources.iter().filter_map(|source| layout.matched.get(source)).flatten();
            let partitions = layout::width(part, &layout.partitions);
            let tasks =
                state.range(TaskId { subtopology, partition: 0 }..TaskId { subtopology, partition: partitions });
            Offer {
                sources: planner::source_names(shape, part),
                partitions: partitions as usize,
                matched: matched.map(|(name, _)| name.to_string()).collect(),
                logged_stores: part.stores.iter().filter(|&&id| shape.store(id).changelog.is_some()).count(),
                state: tasks.map(|(task, &(standing, offsets))| (task.partition as usize, standing, offsets)).collect(),
            }
        };
        parts().map(offer).collect()
    }

    fn standing(&self, warmth: &Warmth) -> Standing {
        match warmth {
            _ if self.is_stale => Standing::Behind,
            Warmth { active: true, .. } => Standing::Active,
            Warmth { task, .. } if self.warm.contains(task) => Standing::Warm,
            _ => Standing::Behind,
        }
    }
}
