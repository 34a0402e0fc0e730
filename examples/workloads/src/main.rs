//! The benchmark's workloads. Usage: `workloads WORKLOAD [ARGUMENT]...`, with any application's arguments.

mod copy;
mod enrich;
mod fk_join;
mod order;
mod orders;
mod pull_requests;
mod stream_join;
mod sum;
mod window_close;
mod window_sum;
mod word_count;

use std::ffi::OsString;

use streams_core::prelude::*;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

type Main = fn(Vec<OsString>) -> ExitCode;

const WORKLOADS: &[(&str, Main)] = &[
    ("copy", copy::App::main_from),
    ("orders", orders::App::main_from),
    ("pull-requests", pull_requests::App::main_from),
    ("word-count", word_count::App::main_from),
    ("sum", sum::App::main_from),
    ("window-sum", window_sum::App::main_from),
    ("window-close", window_close::App::main_from),
    ("enrich", enrich::App::main_from),
    ("stream-join", stream_join::App::main_from),
    ("fk-join", fk_join::App::main_from),
];

fn main() -> ExitCode {
    // The workload's name stands in for the program's.
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    match WORKLOADS.iter().find(|(name, _)| arguments.first().is_some_and(|first| first == name)) {
        Some((_, main)) => main(arguments),
        None => {
            let names: Vec<_> = WORKLOADS.iter().map(|(name, _)| *name).collect();
            eprintln!("error: the first argument must be a workload: {}", names.join(", "));
            ExitCode::from(2)
        }
    }
}
