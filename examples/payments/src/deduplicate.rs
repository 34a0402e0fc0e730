//! Lets each of a payment's events through once.

use streams_core::prelude::*;

use crate::convert::Converted;

/// Drops an event that repeats one of the last day.
#[processor(input = (String, Converted), output = (String, Converted), keeps_key)]
pub struct Deduplicate {
    /// By the payment, and whether the event was its settlement.
    #[store(ttl = secs(86_400))]
    seen: KeyValueStore<(String, bool), ()>,
    #[metric]
    repeats: Counter,
}

impl Processor for Deduplicate {
    fn process(&mut self, record: Record<String, Converted>, cx: &mut Context<Self>) -> Result<()> {
        let identity = (record.key.clone(), matches!(record.value, Converted::Settled));
        if self.seen.get(&identity)?.is_some() {
            self.repeats.increment();
            return Ok(());
        }
        self.seen.put(identity, ())?;
        cx.forward_record(record);
        Ok(())
    }
}
