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

/// The part of the memory that is for decoded entries.
pub(super) struct Budget {
    limit: usize,
    used: AtomicUsize,
    accounts: AtomicUsize,
}

impl Budget {
    pub fn new(limit: usize) -> Arc<Self> {
        Arc::new(Self { limit, used: AtomicUsize::new(0), accounts: AtomicUsize::new(0) })
    }

    pub fn is_exceeded(&self) -> bool {
        self.used.load(Relaxed) > self.limit
    }

    /// Caches shrink to less than the limit, or a full budget would force a commit after every few writes.
    fn target(&self) -> usize {
        self.limit - self.limit / 8
    }

    pub fn open_account(self: &Arc<Self>) -> Account {
        self.accounts.fetch_add(1, Relaxed);
        Account { budget: Arc::clone(self), reported: 0, step: self.limit / 1024 }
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
