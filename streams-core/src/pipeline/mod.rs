//! Pipelines from JSON, in SPQR's format. Each compiles into an ordinary topology of byte records.

mod builtin;
mod commands;
mod compile;
mod definition;
mod message;
mod meters;
mod node;
mod plan;
mod refusal;
mod registry;
mod routes;
mod site;
#[cfg(test)]
mod tests;
mod wait;

use std::ffi::OsString;
use std::process::ExitCode;

pub use self::registry::{Registration, SettingInfo, Wiring};
pub use self::site::Site;

/// A program that runs pipelines from JSON, over every component in the binary that has a `name` and a `version`.
///
/// ```no_run
/// fn main() -> std::process::ExitCode {
///     streams_core::Pipelines::main()
/// }
/// ```
#[derive(Debug)]
pub struct Pipelines;

impl Pipelines {
    /// The whole program: the commands of [`Topology::main`](crate::Topology::main) for the file in the setting
    /// `pipeline.file`, and also `components` and `serve`.
    pub fn main() -> ExitCode {
        Self::main_from(std::env::args_os())
    }

    /// Like [`main`](Self::main), for a binary that takes its own arguments first.
    /// The first of `arguments` is the name that the help shows.
    pub fn main_from(arguments: impl IntoIterator<Item = impl Into<OsString>>) -> ExitCode {
        commands::main(arguments.into_iter().map(Into::into).collect())
    }
}
