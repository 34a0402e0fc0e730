//! The `run` command.

use std::sync::Arc;

use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::sync::Notify;
use tracing::info;

use crate::app::Streams;
use crate::error::Result;
use crate::topology::Blueprint;

pub(super) fn run(blueprint: Arc<Blueprint>) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
    let outcome = runtime.block_on(async {
        let signals = [signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?];
        let stop = Notify::new();
        tokio::select! {
            outcome = serve(blueprint, &stop) => outcome,
            () = two_signals(signals, &stop) => Err("stopped at once; uncommitted input will be read again".into()),
        }
    });
    // After a second signal, the start may still be waiting for a broker.
    runtime.shutdown_background();
    outcome
}

async fn serve(blueprint: Arc<Blueprint>, stop: &Notify) -> Result<()> {
    let streams = tokio::task::spawn_blocking(|| Streams::run(blueprint)).await??;
    tokio::select! {
        outcome = streams.stopped() => return Ok(outcome?),
        () = stop.notified() => streams.stop(),
    }
    Ok(streams.stopped().await?)
}

async fn two_signals([mut interrupt, mut terminate]: [Signal; 2], stop: &Notify) {
    let mut next = async || tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} };
    next().await;
    info!("stopping; a second signal stops at once");
    stop.notify_one();
    next().await;
}
