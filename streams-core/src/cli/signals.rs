//! SIGINT and SIGTERM: the first asks for a clean stop, and the second does not wait for it.

use tokio::signal::unix::{SignalKind, signal};
use tracing::info;

use crate::error::Result;

/// As much as a main thread has, since `local` runs users' code on one of this runtime's threads.
const STACK: usize = 8 << 20;

/// Runs `work` to its end. `stop` is called at the first signal.
pub(crate) fn supervise(work: impl Future<Output = Result<()>>, stop: impl FnOnce()) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().thread_stack_size(STACK).build()?;
    let outcome = runtime.block_on(async {
        let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
        let mut next = async || tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} };
        let two_signals = async {
            next().await;
            info!("stopping; a second signal stops at once");
            stop();
            next().await;
        };
        tokio::select! {
            outcome = work => outcome,
            () = two_signals => Err("stopped at once, without a last commit".into()),
        }
    });
    // After a second signal, blocking work may never return.
    runtime.shutdown_background();
    outcome
}
