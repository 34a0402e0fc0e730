//! The command line that every application has.

mod admin;
mod arguments;
#[cfg(test)]
mod fuzz_tests;
mod inputs;
mod interrupt;
mod lines;
mod local;
mod printer;
mod run;
mod service;
mod signals;

use std::ffi::OsString;
use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;
use std::sync::Arc;

use clap::Parser;
use tracing_subscriber::EnvFilter;

pub(crate) use self::arguments::{Arguments, SettingArguments};
use self::arguments::{Command, Style};
pub(crate) use self::printer::print;
use self::service::Service;
pub(crate) use self::signals::supervise;
use crate::config::Config;
use crate::error::Result;
use crate::topology::{Blueprint, Description};

/// Builds the application. Not a type parameter, so that a binary with many topologies has one command line.
type Build = fn(Config) -> Result<Arc<Blueprint>>;

/// The first argument is the program's name.
pub(crate) fn main(arguments: Vec<OsString>, build: Build, service: Option<Service>) -> ExitCode {
    exit_code(Arguments::try_parse_from(arguments).map(|arguments| execute(arguments, build, service)))
}

/// Prints a failure, or the usage.
pub(crate) fn exit_code(outcome: Result<Result<()>, clap::Error>) -> ExitCode {
    // A closed pipe is no reason to fail or to panic, hence each `ok`.
    match outcome {
        Ok(Ok(())) => ExitCode::SUCCESS,
        Ok(Err(error)) => {
            writeln!(io::stderr(), "error: {error}").ok();
            ExitCode::FAILURE
        }
        Err(usage) => {
            usage.print().ok();
            ExitCode::from(if usage.use_stderr() { 2 } else { 0 })
        }
    }
}

pub(crate) fn execute(arguments: Arguments, build: Build, service: Option<Service>) -> Result<()> {
    let (command, config) = arguments.resolve()?;
    match command {
        Command::Run { .. } => {
            log_to_stderr("info");
            run::run(build(config)?, service)
        }
        Command::Local { files, partitions, .. } => {
            // The runtime's news of groups and plans means nothing here.
            log_to_stderr("info,streams_core=warn,streams_core::config=info");
            local::run(build(config.in_virtual_time())?, files, partitions, service)
        }
        Command::Describe { format, .. } => {
            log_to_stderr("warn");
            describe(&*build(config)?, format)
        }
        Command::Topics { create, .. } => {
            log_to_stderr("warn");
            admin::topics(&*build(config)?, create)
        }
        Command::Check { .. } => {
            log_to_stderr("warn,streams_core::config=info");
            admin::check(&*build(config)?)
        }
        Command::Reset { reset, .. } => {
            log_to_stderr("warn");
            admin::reset(&*build(config)?, &reset)
        }
    }
}

fn describe(blueprint: &Blueprint, style: Style) -> Result<()> {
    let description = Description::new(&blueprint.settings.application_id, &blueprint.shape);
    let text = match style {
        Style::Text => description.to_string(),
        Style::Mermaid => description.mermaid().to_string(),
        Style::Json => serde_json::to_string_pretty(&description)? + "\n",
    };
    print(&text)
}

/// A program that has installed its own subscriber keeps it.
pub(crate) fn log_to_stderr(default_filter: &str) {
    let filter = std::env::var(EnvFilter::DEFAULT_ENV).ok().filter(|filter| !filter.is_empty());
    let logs = tracing_subscriber::fmt()
        .with_env_filter(filter.as_deref().unwrap_or(default_filter))
        .with_writer(io::stderr)
        .log_internal_errors(false);
    // On a terminal, the subscriber's own default heeds NO_COLOR.
    if io::stderr().is_terminal() { logs.try_init() } else { logs.with_ansi(false).try_init() }.ok();
}
