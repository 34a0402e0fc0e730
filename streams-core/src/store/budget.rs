//! The one memory budget that all of a process's persistent stores share.

use std::fs;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

const LARGEST_DEFAULT: usize = 1 << 30;

/// A quarter of the container's or the host's memory, up to 1 GiB. Only Linux says how much that is.
pub(super) fn default_memory() -> usize {
    let first_number = |path| fs::read_to_string(path).ok()?.split_whitespace().find_map(|word| word.parse().ok());
    let host = first_number("/proc/meminfo").map(|kibibytes: usize| kibibytes.saturating_mul(1024));
    let container = ["/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"].map(first_number);
    container.into_iter().chain([host]).flatten().map(|total| total / 4).fold(LARGEST_DEFAULT, usize::min)
}

/// The part of the memory that is for decoded entries, and for the database under each cache.
pub(super) struct Budget {
    total: usize,
    database_cost: usize,
    used: AtomicUsize,
    accounts: AtomicUsize,
}

impl Budget {
    pub fn new(total: usize, database_cost: usize) -> Arc<Self> {
        Arc::new(Self { total, database_cost, used: AtomicUsize::new(0), accounts: AtomicUsize::new(0) })
    }

    pub fn is_exceeded(&self) -> bool {
        self.used.load(Relaxed) > self.limit()
    }

    /// What is left for entries. Below half, checkpoints would come so often that nothing else got done.
    fn limit(&self) -> usize {
        self.total - (self.accounts.load(Relaxed) * self.database_cost).min(self.total / 2)
    }

    /// Caches shrink to less than the limit, or a full budget would force a commit after every few writes.
    fn target(&self) -> usize {
        let limit = self.limit();
        limit - limit / 8
    }

    pub fn open_account(self: &Arc<Self>) -> Account {
        self.accounts.fetch_add(1, Relaxed);
        Account { budget: Arc::clone(self), reported: 0, step: 0 }
    }
}

/// One cache's use of the [`Budget`]. A cache may take any room that is free, and is sure of an equal share.
pub(super) struct Account {
    budget: Arc<Budget>,
    reported: usize,
    /// Smaller changes go unreported, so that workers seldom touch the shared counter.
    step: usize,
}

impl Account {
    #[inline]
    pub fn report_roughly(&mut self, size: usize) {
        if size.abs_diff(self.reported) > self.step {
            self.report(size);
        }
    }

    pub fn report(&mut self, size: usize) {
        if size != self.reported {
            self.budget.used.fetch_add(size.wrapping_sub(self.reported), Relaxed);
            self.reported = size;
            // However many caches there are, together they must hide little.
            self.step = (self.budget.total / 1024).min(self.share() / 16);
        }
    }

    /// Whether other caches could need some of its memory back.
    pub fn is_above_share(&self) -> bool {
        self.reported > self.share()
    }

    /// The size to which the cache must shrink, if it must.
    pub fn overdraft(&self) -> Option<usize> {
        let others = self.budget.used.load(Relaxed) - self.reported;
        let allowed = self.share().max(self.budget.target().saturating_sub(others));
        (self.reported > allowed).then_some(allowed)
    }

    fn share(&self) -> usize {
        self.budget.target() / self.budget.accounts.load(Relaxed)
    }
}

impl Drop for Account {
    fn drop(&mut self) {
        self.report(0);
        self.budget.accounts.fetch_sub(1, Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn many_caches_and_their_databases_pass_the_budget_by_little_before_it_is_noticed() {
        const TOTAL: usize = 100 << 20;
        const DATABASE: usize = 100 << 10;
        const CACHES: usize = 500;
        let budget = Budget::new(TOTAL, DATABASE);
        let mut accounts: Vec<_> = (0..CACHES).map(|_| budget.open_account()).collect();
        let mut size = 0;
        while !budget.is_exceeded() {
            size += 100;
            accounts.iter_mut().for_each(|account| account.report_roughly(size));
        }
        assert!((TOTAL..TOTAL + TOTAL / 16).contains(&(CACHES * (size + DATABASE))), "{size}");
    }
}
