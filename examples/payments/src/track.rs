//! Follows each payment until it is settled or times out.

use std::time::Duration;

use streams_core::prelude::*;

use crate::convert::Converted;

const TIME_TO_SETTLE: Duration = secs(15 * 60);

#[message(json)]
#[derive(Clone, Copy)]
pub enum Status {
    Pending,
    Settled,
    TimedOut,
}

#[message(json)]
#[derive(Clone)]
pub struct Payment {
    pub account: String,
    pub euro_cents: i64,
    pub status: Status,
    deadline: Timestamp,
}

#[processor(input = (String, Converted), output = (String, Payment), keeps_key, timer = String)]
pub struct Track {
    #[store]
    pending: KeyValueStore<String, Payment>,
    /// Settlements of payments that are unknown, or have timed out.
    #[metric]
    unmatched: Counter,
}

impl Processor for Track {
    fn process(&mut self, record: Record<String, Converted>, cx: &mut Context<Self>) -> Result<()> {
        let id = record.key;
        match record.value {
            Converted::Requested { account, euro_cents } => {
                let deadline = record.timestamp + TIME_TO_SETTLE;
                let payment = Payment { account, euro_cents, status: Status::Pending, deadline };
                self.pending.put(id.clone(), payment.clone())?;
                cx.set_timer(id.clone(), Clock::Stream, deadline);
                cx.forward(id, payment);
            }
            // The timer waits for the watermark, so it may not have fired though the deadline has passed.
            Converted::Settled => match self.pending.get(&id)?.filter(|payment| record.timestamp <= payment.deadline) {
                Some(payment) => {
                    self.pending.delete(&id)?;
                    cx.cancel_timer(&id);
                    cx.forward(id, Payment { status: Status::Settled, ..payment });
                }
                None => self.unmatched.increment(),
            },
        }
        Ok(())
    }

    fn on_timer(&mut self, id: String, _: Timestamp, cx: &mut Context<Self>) -> Result<()> {
        if let Some(payment) = self.pending.delete(&id)? {
            cx.forward(id, Payment { status: Status::TimedOut, ..payment });
        }
        Ok(())
    }
}
