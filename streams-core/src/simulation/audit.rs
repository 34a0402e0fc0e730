//! Rules whose breach only rarely reaches the output, checked directly.

use std::collections::{BTreeMap, BTreeSet};

use crate::broker::{Committed, Membership};
use crate::record::Partition;

#[derive(Default)]
pub(super) struct Audit {
    /// By generation.
    owners: BTreeMap<(i32, Partition), String>,
    planned: BTreeSet<i64>,
}

impl Audit {
    /// The broker has accepted these offsets.
    pub fn note_offsets(&mut self, offsets: &[(Partition, Committed)], member: &Membership) {
        for (partition, _) in offsets {
            let owner = self.owners.entry((member.generation, partition.clone())).or_insert(member.member_id.clone());
            assert_eq!(*owner, member.member_id, "{partition} has two owners in generation {}", member.generation);
        }
    }

    /// A record is on its way to the broker.
    pub fn note_record(&mut self, value: &[u8]) {
        if value.starts_with(br#"[1,{"plan":"#) {
            let record: serde_json::Value = serde_json::from_slice(value).unwrap();
            let generation = record[1]["plan"]["generation"].as_i64().unwrap();
            assert!(self.planned.insert(generation), "generation {generation} has two plans");
        }
    }
}
