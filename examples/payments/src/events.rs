//! What happens to a payment, each thing once.

use streams_core::prelude::*;

/// PostgreSQL cannot index a much longer one.
const LONGEST_ID: usize = 1000;
/// It goes into a URL, and one that is too long fails as an outage does.
const LONGEST_CURRENCY: usize = 16;

#[message(json)]
#[derive(Clone)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum Event {
    Requested { account: String, cents: i64, currency: String },
    Settled,
}

/// Drops an event that repeats one of the last day.
#[processor(input = (String, Event), output = (String, Event), keeps_key)]
pub struct Deduplicate {
    /// By the payment, and whether the event was its settlement.
    #[store(ttl = secs(86_400))]
    seen: KeyValueStore<(String, bool), ()>,
    #[metric]
    repeats: Counter,
}

impl Processor for Deduplicate {
    fn process(&mut self, record: Record<String, Event>, cx: &mut Context<Self>) -> Result<()> {
        check(&record.key, &record.value)?;
        let identity = (record.key.clone(), matches!(record.value, Event::Settled));
        if self.seen.get(&identity)?.is_some() {
            self.repeats.increment();
            return Ok(());
        }
        self.seen.put(identity, ())?;
        cx.forward_record(record);
        Ok(())
    }
}

/// An outage is tried again for ever, so what the service or the database could never take must be a bad record first.
fn check(id: &str, event: &Event) -> Result<()> {
    if id.len() > LONGEST_ID {
        return Err(format!("the payment's id is longer than {LONGEST_ID} bytes").into());
    }
    if matches!(event, Event::Requested { currency, .. } if currency.len() > LONGEST_CURRENCY) {
        return Err(format!("the payment's currency is longer than {LONGEST_CURRENCY} bytes").into());
    }
    if id.contains('\0') || matches!(event, Event::Requested { account, .. } if account.contains('\0')) {
        return Err("the payment's id or account has a NUL character".into());
    }
    Ok(())
}
