//! The `run` command.

use std::sync::Arc;

use tokio::sync::Notify;

use super::signals;
use crate::app::Streams;
use crate::error::Result;
use crate::topology::Blueprint;

pub(super) fn run(blueprint: Arc<Blueprint>) -> Result<()> {
    let stop = Notify::new();
    signals::supervise(serve(blueprint, &stop), || stop.notify_one())
}

async fn serve(blueprint: Arc<Blueprint>, stop: &Notify) -> Result<()> {
    let streams = tokio::task::spawn_blocking(|| Streams::run(blueprint)).await??;
    tokio::select! {
        outcome = streams.stopped() => return Ok(outcome?),
        () = stop.notified() => streams.stop(),
    }
    Ok(streams.stopped().await?)
}
