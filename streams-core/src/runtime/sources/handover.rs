//! Sources without a broker: each batch is handed to the thread that runs the application, and waits for it.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::time::Duration;

use super::{Delivery, Sources};
use crate::error::Result;
use crate::runtime::Local;
use crate::time::millis;
use crate::topology::ByteBatch;

/// How long a quiet source can keep the application from its timers and its queries.
const PATIENCE: Duration = millis(10);

struct Parcel {
    topic: Arc<str>,
    batch: ByteBatch,
    processed: Sender<()>,
}

struct Handover {
    topic: Arc<str>,
    parcels: Sender<Parcel>,
}

impl Delivery for Handover {
    fn deliver(&mut self, batch: &ByteBatch) -> Result<()> {
        let (processed, receipt) = channel();
        self.parcels.send(Parcel { topic: self.topic.clone(), batch: batch.clone(), processed }).ok();
        Ok(receipt.recv().map_err(|_| "the application has stopped")?)
    }
}

pub(crate) struct LocalSources {
    /// Dropped first, which frees any source that is waiting.
    parcels: Receiver<Parcel>,
    sources: Sources,
}

impl LocalSources {
    pub fn start(local: &Local) -> Result<Self> {
        let (sender, parcels) = channel();
        let sources = Sources::start(&local.desk, &local.services.disk, move |topic| Handover {
            topic: topic.name.clone(),
            parcels: sender.clone(),
        })?;
        Ok(Self { parcels, sources })
    }

    /// Appends the next batch, if one comes soon, and calls `process` either way. Returns false once all have ended.
    pub fn step(&mut self, local: &mut Local, process: impl FnOnce(&mut Local) -> Result<()>) -> Result<bool> {
        if local.desk.is_asked_to_stop() {
            self.sources.wind_down();
        }
        match self.parcels.recv_timeout(PATIENCE) {
            Ok(Parcel { topic, batch, processed }) => {
                batch.iter().for_each(|record| local.append(&topic, &record.as_raw()));
                process(local)?;
                processed.send(()).ok();
            }
            Err(RecvTimeoutError::Timeout) => process(local)?,
            Err(RecvTimeoutError::Disconnected) => return self.sources.finish().map(|()| false),
        }
        Ok(true)
    }
}
