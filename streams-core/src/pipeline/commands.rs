//! A pipeline program's command line: every application's, and two commands of its own.

use std::ffi::OsString;
use std::fs::File;
use std::io::Read;
use std::process::ExitCode;
use std::sync::Arc;

use clap::{CommandFactory, FromArgMatches, Subcommand};
use tokio::sync::Notify;
use tokio::task::spawn_blocking;
use tracing::{info, warn};

use super::compile::FILE;
use super::definition::LARGEST;
use super::node::Node;
use super::plan::Plan;
use super::registry;
use super::routes::routes;
use crate::cli::{self, Arguments, SettingArguments};
use crate::config::{Config, SettingsReader};
use crate::error::Result;
use crate::topology::Blueprint;

#[derive(Subcommand)]
enum Own {
    /// Lists the components that pipelines can use, with their settings
    Components,
    /// Runs any number of pipelines against Kafka, started and stopped over HTTP. Needs http.address and http.token
    Serve {
        #[command(flatten)]
        settings: SettingArguments,
    },
}

pub(super) fn main(arguments: Vec<OsString>) -> ExitCode {
    let about = "Runs the JSON pipeline that the setting pipeline.file names.";
    let grammar = Own::augment_subcommands(Arguments::command()).about(about).long_about(None);
    cli::exit_code(grammar.try_get_matches_from(arguments).and_then(|matches| {
        if !matches.subcommand_name().is_some_and(Own::has_subcommand) {
            return Ok(cli::execute(Arguments::from_arg_matches(&matches)?, build, None));
        }
        Ok(match Own::from_arg_matches(&matches)? {
            Own::Components => cli::print(&Vec::from_iter(registry::all().iter().map(|it| it.to_string())).join("\n")),
            Own::Serve { settings } => SettingArguments::from_arg_matches(&matches)?.then(&settings).and_then(serve),
        })
    }))
}

fn build(config: Config) -> Result<Arc<Blueprint>> {
    let mut reader = SettingsReader::new(config.clone());
    let path = reader.parse::<String>(FILE, None).unwrap_or_default();
    reader.check()?;
    Ok(read(path.trim())?.compile(config)?)
}

fn read(path: &str) -> Result<Plan> {
    let mut json = Vec::new();
    let read = File::open(path).and_then(|file| file.take(LARGEST as u64 + 1).read_to_end(&mut json));
    read.map_err(|cause| format!("cannot read the pipeline in `{path}`: {cause}"))?;
    Ok(Plan::read(&json).map_err(|refusal| format!("{path}: {refusal}"))?)
}

fn serve(config: Config) -> Result<()> {
    cli::log_to_stderr("info");
    let mut reader = SettingsReader::new(config.clone());
    let http = reader.runtime("pipelines").http;
    let [file, application_id, _] =
        [FILE, "application.id", "errors.dead.letter.queue.topic.name"].map(|key| reader.text(key));
    let for_components = reader.take_foreign();
    reader.finish()?;
    for name in &for_components {
        warn!("`{name}` is not a setting of the runtime; it is kept for pipelines with a component of that id");
    }
    let (Some(address), Some(token)) = (http.address, http.token) else {
        return Err("`serve` needs the settings `http.address` and `http.token`".into());
    };
    let first = file.filter(|path| !path.is_empty()).map(|path| read(&path)).transpose()?;
    let (node, stop) = (Arc::new(Node::new(config, for_components, application_id)), Notify::new());
    let work = async {
        let listener =
            tokio::net::TcpListener::bind(address).await.map_err(|cause| crate::http::unbound(address, &cause))?;
        info!("serving http://{}/", listener.local_addr()?);
        tokio::spawn(axum::serve(listener, routes(node.clone(), token.into())).into_future());
        let starting = node.clone();
        let started = spawn_blocking(move || first.map_or(Ok(()), |plan| starting.start(plan, false))).await?;
        if started.is_ok() {
            stop.notified().await;
        }
        let closed = spawn_blocking(move || node.close()).await?;
        started.map_err(Into::into).and(closed)
    };
    cli::supervise(work, || stop.notify_one())
}
