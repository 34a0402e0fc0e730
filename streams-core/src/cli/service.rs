//! The program's own service, beside the application.

use std::pin::{Pin, pin};

use crate::app::Streams;
use crate::error::Result;

/// Boxed, so that the command line is compiled once.
pub(crate) type Service = Box<dyn FnOnce(Streams) -> Pin<Box<dyn Future<Output = Result<()>>>>>;

/// Runs the service until the application has stopped. A service that fails stops it.
pub(super) async fn accompany(streams: &Streams, service: Option<Service>) -> Result<()> {
    let mut stopped = pin!(streams.stopped());
    if let Some(service) = service {
        tokio::select! {
            // The application's failure may be why the service has failed.
            biased;
            outcome = &mut stopped => return Ok(outcome?),
            Err(error) = service(streams.clone()) => {
                streams.stop();
                stopped.await?;
                return Err(error);
            }
        }
    }
    Ok(stopped.await?)
}
