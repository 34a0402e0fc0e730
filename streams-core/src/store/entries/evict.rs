//! Choosing the entries that stay when the table must shrink.

use super::{Entries, Entry};

impl<V> Entries<V> {
    /// Keeps all unsaved entries, and `keep` of the others, preferring those that were reused.
    pub fn evict(&mut self, keep: usize) {
        let reused = self.table.iter().filter(|entry| !entry.unsaved && entry.reused).count();
        let others = self.table.len() - self.unsaved - reused;
        let mut quotas = [Quota::new(keep.saturating_sub(reused), others), Quota::new(keep, reused)];
        let mut kept = Vec::with_capacity(keep + self.unsaved);
        kept.extend(self.table.drain().filter(|entry| entry.unsaved || quotas[usize::from(entry.reused)].admits()));
        self.table.shrink_to(kept.len() * 2, |_| 0);
        self.changes.shrink_to_fit();
        (self.heap, self.unsaved) = (0, 0);
        for entry in kept {
            self.insert(self.hash(&entry.key), Entry { reused: false, ..entry });
        }
        self.mend_changes();
    }
}

/// Admits `wanted` of `offered` items, evenly spread: keeping one end of a hash table would crowd that end.
struct Quota {
    wanted: usize,
    offered: usize,
    credit: usize,
}

impl Quota {
    fn new(wanted: usize, offered: usize) -> Self {
        Self { wanted: wanted.min(offered), offered, credit: 0 }
    }

    fn admits(&mut self) -> bool {
        self.credit += self.wanted;
        let admitted = self.credit >= self.offered;
        if admitted {
            self.credit -= self.offered;
        }
        admitted
    }
}
