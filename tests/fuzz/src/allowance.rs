//! An allocator that stops a case before it can fill the machine's memory.
#![allow(unsafe_code, reason = "an allocator cannot be written without it")]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::io::Write;
use std::thread;

const ALLOWANCE: isize = 64 << 20;

thread_local! {
    /// The case that this thread is running, and the bytes that it may still take.
    static RUNNING: Cell<Option<(u64, isize)>> = const { Cell::new(None) };
}

pub fn within(case: u64, run: impl FnOnce()) {
    RUNNING.set(Some((case, ALLOWANCE)));
    run();
    RUNNING.set(None);
}

/// An allocator may not panic, so this aborts.
fn charge(bytes: isize) {
    let Some((case, left)) = RUNNING.get() else { return };
    RUNNING.set((bytes <= left).then(|| (case, left - bytes)));
    if bytes > left && !thread::panicking() {
        let test = thread::current();
        writeln!(std::io::stderr(), "case {case} of {} takes too much memory", test.name().unwrap_or("a test")).ok();
        std::process::abort();
    }
}

struct Allocator;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

// SAFETY: each call goes to the system's allocator as it came.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        charge(layout.size().cast_signed());
        unsafe { System.alloc(layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        charge(size.cast_signed() - layout.size().cast_signed());
        unsafe { System.realloc(block, layout, size) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        charge(-layout.size().cast_signed());
        unsafe { System.dealloc(block, layout) }
    }
}
