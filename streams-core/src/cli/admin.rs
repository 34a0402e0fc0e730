//! The `topics`, `check` and `reset` commands.

use clap::Args;

use super::printer::print;
use crate::admin::{self, Inventory, Replay, Reset};
use crate::error::Result;
use crate::time::Timestamp;
use crate::topology::Blueprint;

#[derive(Args)]
pub(super) struct ResetArguments {
    /// Replays from this time, not from the start: 2026-01-31T09:00:00Z, or epoch milliseconds
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    from: Option<Timestamp>,
    /// Also replays the input topics that the application itself writes, which are otherwise skipped to their end
    #[arg(long)]
    replay_own_output: bool,
    /// Does it. Without this, nothing is changed
    #[arg(long)]
    execute: bool,
}

pub(super) fn topics(Blueprint { shape, settings, .. }: &Blueprint, create: bool) -> Result<()> {
    if create {
        return print(&admin::create(shape, settings)?);
    }
    let inventory = Inventory::new(shape, settings);
    print(&format!("{inventory}{}", admin::access_rules(&inventory, settings)))
}

pub(super) fn check(blueprint: &Blueprint) -> Result<()> {
    if blueprint.check_schemas()? {
        print("Schema Registry: reached, and takes the outputs' schemas\n")?;
    }
    print(&admin::check(blueprint)?)
}

pub(super) fn reset(Blueprint { shape, settings, .. }: &Blueprint, arguments: &ResetArguments) -> Result<()> {
    let reset = Reset::plan(shape, settings, Replay { from: arguments.from, own_output: arguments.replay_own_output })?;
    print(&reset.to_string())?;
    if !arguments.execute {
        return print("Nothing was changed. Add `--execute` to do it.\n");
    }
    reset.execute()?;
    print("Done. Each instance discards its local state when it next starts.\n")
}

fn parse_time(text: &str) -> Result<Timestamp, &'static str> {
    let time = text.parse().ok().filter(|&millis| millis >= 0).map(Timestamp);
    let time = time.or_else(|| humantime::parse_rfc3339(text).ok().map(Timestamp::from));
    time.ok_or("expected a time in UTC, such as 2026-01-31T09:00:00Z, or epoch milliseconds")
}
