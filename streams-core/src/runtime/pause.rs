//! Asking the workers to stand still, and knowing when all of them do.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::thread::{self, Thread};

use crate::metrics::lock;
use crate::worker::Worker;

pub(crate) struct Pause {
    /// Counts pauses and resumptions, so it is odd during a pause.
    request: AtomicU64,
    /// By worker, the last pause for which it has committed and stood still. An earlier one's answer says nothing.
    answers: Vec<AtomicU64>,
    sleepers: Mutex<Vec<Thread>>,
}

impl Pause {
    pub(super) fn new(workers: usize) -> Self {
        let answers = (0..workers).map(|_| AtomicU64::new(0)).collect();
        Self { request: AtomicU64::new(0), answers, sleepers: Mutex::default() }
    }

    /// The calling thread is unparked by each request.
    pub(super) fn attend(&self) {
        lock(&self.sleepers).push(thread::current());
    }

    pub(super) fn ask(&self, paused: bool) {
        self.request.fetch_update(SeqCst, SeqCst, |count| (is_pause(count) != paused).then_some(count + 1)).ok();
        lock(&self.sleepers).iter().for_each(Thread::unpark);
    }

    pub fn is_asked(&self) -> bool {
        is_pause(self.request.load(SeqCst))
    }

    pub(super) fn is_in_effect(&self) -> bool {
        let request = self.request.load(SeqCst);
        is_pause(request) && self.answers.iter().all(|answer| answer.load(SeqCst) == request)
    }

    /// Call between a worker's steps. Says whether the worker has just come to stand still.
    pub(super) fn relay(&self, index: usize, worker: &mut Worker) -> bool {
        let request = self.request.load(SeqCst);
        worker.is_paused = is_pause(request);
        worker.is_paused && worker.has_committed() && self.answers[index].swap(request, SeqCst) != request
    }
}

fn is_pause(request: u64) -> bool {
    request % 2 == 1
}
