//! Times every operator, store, codec and query, through each way in. See the README.

mod app;
mod cases;
mod input;
mod meter;
mod pipeline;
mod queries;
mod run;
mod suite;
mod table;

use std::num::NonZero;

use clap::Parser;
use streams_core::prelude::*;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Times each case at two sizes, each in a process of its own.
#[derive(Parser)]
struct Arguments {
    /// Runs the rows that have one of each argument's words, as in `window/,join/ local small`
    filters: Vec<String>,
    /// Multiplies the number of records
    #[arg(long, default_value_t = 1.0)]
    scale: f64,
    /// How many rows run at once [default: one for each core]
    #[arg(long)]
    jobs: Option<NonZero<usize>>,
    /// A broker for the rows that need one [default: starts its own]
    #[arg(long, value_name = "HOST:PORT")]
    bootstrap: Option<String>,
    /// Makes one run in this process, for the suite or a profiler
    #[arg(long, value_name = "JSON", exclusive = true)]
    run: Option<String>,
}

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    match arguments.run.as_deref().map_or_else(|| suite::run(&arguments), run::here) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}
