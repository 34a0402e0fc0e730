//! What happens to a payment.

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

/// An outage is tried again for ever, so what the service or the database could never take must be a bad record first.
pub fn check(id: &str, event: &Event) -> Result<()> {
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
