//! Payments, from a topic of events to a table in PostgreSQL.
//!
//! Amounts are converted to euros by an HTTP service, repeated events are dropped, and a payment that is not settled
//! within a quarter of an hour times out. `src/bin/rates.rs` stands in for the service.

mod convert;
mod deduplicate;
mod events;
mod ledger;
mod track;

use streams_core::prelude::*;

use crate::convert::Convert;
use crate::deduplicate::Deduplicate;
use crate::events::Event;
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
            .apply("convert", Convert::supplier())
            // What a record does before a call is not undone if the call fails, so it would stay marked as seen.
            .apply("deduplicate", Deduplicate::supplier())
            .apply("track", Track::supplier())
            .apply("ledger", Ledger::supplier());
        Ok(())
    }
}

fn main() -> ExitCode {
    App::main()
}
