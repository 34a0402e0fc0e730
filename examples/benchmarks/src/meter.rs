//! This process's CPU time and memory, from the first record on, which leaves out the cost of starting.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use cpu_time::ProcessTime;
use streams_core::prelude::*;

static RECORDS: AtomicUsize = AtomicUsize::new(0);
static RESULTS: AtomicUsize = AtomicUsize::new(0);
/// The time, and the resident bytes.
static START: Mutex<Option<(ProcessTime, u64)>> = Mutex::new(None);

#[message(json)]
#[derive(Clone, Copy, Debug)]
pub struct Measure {
    /// Records, or queries.
    pub units: usize,
    pub results: usize,
    pub cpu: Duration,
    /// The peak of resident bytes, above those at the start.
    pub memory: u64,
}

pub fn count_record() {
    if RECORDS.fetch_add(1, Relaxed) == 0 {
        start().expect("the suite runs on Linux");
    }
}

pub fn count_result() {
    RESULTS.fetch_add(1, Relaxed);
}

pub fn records() -> usize {
    RECORDS.load(Relaxed)
}

pub fn start() -> Result<()> {
    // Linux then forgets the peak so far.
    std::fs::write("/proc/self/clear_refs", "5")?;
    RESULTS.store(0, Relaxed);
    *START.lock().unwrap_or_else(PoisonError::into_inner) = Some((ProcessTime::try_now()?, peak_memory()?));
    Ok(())
}

pub fn stop(units: usize) -> Result<Measure> {
    let (time, memory) = START.lock().unwrap_or_else(PoisonError::into_inner).ok_or("no record was processed")?;
    let (cpu, memory) = (time.try_elapsed()?, peak_memory()?.saturating_sub(memory));
    Ok(Measure { units, results: RESULTS.load(Relaxed), cpu, memory })
}

fn peak_memory() -> Result<u64> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let kibibytes = status.split_once("VmHWM:").and_then(|(_, rest)| rest.split_whitespace().next());
    Ok(kibibytes.ok_or("the process's status has no peak of memory")?.parse::<u64>()? << 10)
}
