//! Payments, from a topic of events to a table in PostgreSQL.
//!
//! Repeated events are dropped, amounts are converted to euros by an HTTP service, and a payment that is not settled
//! within a quarter of an hour times out. `src/bin/rates.rs` stands in for the service.

mod convert;
mod events;
mod ledger;
mod track;

use streams_core::prelude::*;

use crate::convert::Convert;
use crate::events::{Deduplicate, Event};
use crate::ledger::Ledger;
use crate::track::Track;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[topology(application_id = "payments")]
struct App {
    /// By the payment's id.
    #[topic("payment-events")]
    events: Input<String, Event>,
}

impl Topology for App {
    fn build(self) -> Result<()> {
        self.events
            .stream()
            .apply("deduplicate", Deduplicate::supplier())
            .apply("convert", Convert::supplier())
            .apply("track", Track::supplier())
            .apply("ledger", Ledger::supplier());
        Ok(())
    }
}

fn main() -> ExitCode {
    App::main()
}
