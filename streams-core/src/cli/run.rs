//! The `run` command.

use std::pin::pin;
use std::sync::Arc;

use tokio::sync::Notify;

use super::service::{Service, accompany};
use super::signals;
use crate::app::Streams;
use crate::error::Result;
use crate::topology::Blueprint;

pub(super) fn run(blueprint: Arc<Blueprint>, service: Option<Service>) -> Result<()> {
    let stop = Notify::new();
    signals::supervise(serve(blueprint, service, &stop), || stop.notify_one())
}

async fn serve(blueprint: Arc<Blueprint>, service: Option<Service>, stop: &Notify) -> Result<()> {
    let streams = tokio::task::spawn_blocking(|| Streams::run(blueprint)).await??;
    let mut running = pin!(accompany(&streams, service));
    tokio::select! {
        outcome = &mut running => return outcome,
        () = stop.notified() => streams.stop(),
    }
    running.await
}
