//! The command line's grammar. The doc comments here are its help.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};

use super::admin::ResetArguments;
use crate::config::Config;
use crate::error::Result;

/// A stream-processing application for Apache Kafka.
#[derive(Parser)]
#[command(after_help = "Settings come from --config, then STREAMS_* environment variables, then --set; the last wins.
Logs go to standard error, and RUST_LOG chooses their level.")]
pub(crate) struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    // Not `global`: clap would drop the values before the command whenever there are some after it.
    #[command(flatten)]
    settings: SettingArguments,
}

#[derive(Args, Default)]
pub(crate) struct SettingArguments {
    /// Reads settings from a Java properties file
    #[arg(long, value_name = "FILE")]
    config: Vec<PathBuf>,
    /// Gives one setting, such as bootstrap.servers=localhost:9092
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
}

#[derive(Subcommand)]
pub(super) enum Command {
    /// Runs against Kafka until SIGINT or SIGTERM (the default)
    Run {
        #[command(flatten)]
        settings: SettingArguments,
    },
    /// Runs on files, or else on its own sources, with no broker, and prints the results as JSON lines
    Local {
        #[command(flatten)]
        files: Files,
        /// How many partitions each topic has
        #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(i32).range(1..=1024))]
        partitions: i32,
        #[command(flatten)]
        settings: SettingArguments,
    },
    /// Prints the topology
    Describe {
        /// How to print it
        #[arg(long, value_enum, default_value_t)]
        format: Style,
        #[command(flatten)]
        settings: SettingArguments,
    },
    /// Lists the topics and ACLs that the application needs, without connecting
    Topics {
        /// Creates the internal topics instead
        #[arg(long)]
        create: bool,
        #[command(flatten)]
        settings: SettingArguments,
    },
    /// Checks the settings, the connection and the topics, and changes nothing
    Check {
        #[command(flatten)]
        settings: SettingArguments,
    },
    /// Previews, or with --execute performs, the loss of all state and a replay of the input
    Reset {
        #[command(flatten)]
        reset: ResetArguments,
        #[command(flatten)]
        settings: SettingArguments,
    },
}

#[derive(Args)]
#[group(multiple = false)]
pub(super) struct Files {
    /// Sends each line as a value with a null key; `-` is standard input. Several files are read in turn
    #[arg(long, value_name = "[TOPIC=]FILE")]
    pub input: Vec<PathBuf>,
    /// Sends JSON lines of {"topic", "key", "value", "timestamp"}; `-` is standard input
    #[arg(long, value_name = "FILE")]
    pub records: Vec<PathBuf>,
}

#[derive(Clone, Copy, Default, ValueEnum)]
pub(super) enum Style {
    #[default]
    Text,
    Mermaid,
    Json,
}

impl Arguments {
    /// The command, and the settings from every source.
    pub(super) fn resolve(self) -> Result<(Command, Config)> {
        let command = self.command.unwrap_or(Command::Run { settings: SettingArguments::default() });
        let (Command::Run { settings }
        | Command::Local { settings, .. }
        | Command::Describe { settings, .. }
        | Command::Topics { settings, .. }
        | Command::Check { settings }
        | Command::Reset { settings, .. }) = &command;
        self.settings.then(settings).map(|config| (command, config))
    }
}

impl SettingArguments {
    /// The settings from every source, given those before the command and those after it.
    pub fn then(&self, settings: &Self) -> Result<Config> {
        let mut files = self.config.iter().chain(&settings.config);
        let mut config = files.try_fold(Config::default(), Config::with_file)?.with_environment();
        for pair in self.set.iter().chain(&settings.set) {
            // Not clap's job, since it would print the argument, which may be a secret.
            let (key, value) = pair.split_once('=').ok_or("`--set` takes KEY=VALUE, but one has no `=`")?;
            config = config.set(key.trim(), value);
        }
        Ok(config)
    }
}
