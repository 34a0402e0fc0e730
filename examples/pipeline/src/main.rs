//! Runs the pipeline in the setting `pipeline.file`. From this folder, without Kafka:
//!
//! ```sh
//! cargo run -- local --set pipeline.file=from-file.json
//! ```

mod console;
mod file;

use streams_core::prelude::*;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    Pipelines::main()
}
