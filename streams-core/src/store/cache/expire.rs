//! Deleting expired entries, which reads already hide.
//!
//! A pass visits the whole store, in slices. So the next one waits until writes or expiries in proportion to the
//! store's size have paid for it.

use super::Cache;
use crate::error::Result;
use crate::store::bytes::{Direction, Span};
use crate::time::Timestamp;

const SLICE: usize = 1024;
/// The size of a pass's sample, and of a store so small that a pass needs no paying for.
const SAMPLE: usize = 64;

pub(super) struct Expiry {
    /// No entry expires before this.
    earliest: Timestamp,
    /// By this time, about a quarter of the last pass's survivors have expired.
    ripe: Timestamp,
    /// How many more writes pay for a pass.
    unpaid: usize,
    pass: Option<Pass>,
}

struct Pass {
    rest: Span,
    /// Of the survivors, and of what has been written meanwhile.
    earliest: Timestamp,
    survivors: usize,
    /// Some survivors' expiries, each as likely as any other.
    sample: Vec<Timestamp>,
    random: fastrand::Rng,
}

impl Expiry {
    pub fn new(earliest: Timestamp) -> Self {
        Self { earliest, ripe: Timestamp::MAX, unpaid: 0, pass: None }
    }

    pub fn earliest(&self) -> Timestamp {
        self.earliest
    }

    /// An entry that expires has been written.
    pub fn note(&mut self, expires: Timestamp) {
        self.earliest = self.earliest.min(expires);
        self.unpaid = self.unpaid.saturating_sub(1);
        if let Some(pass) = &mut self.pass {
            pass.earliest = pass.earliest.min(expires);
        }
    }

    fn is_due(&self, now: Timestamp) -> bool {
        self.earliest != Timestamp::MAX && self.earliest <= now && (self.unpaid == 0 || self.ripe <= now)
    }
}

impl Pass {
    fn new() -> Self {
        let random = fastrand::Rng::with_seed(0);
        Self { rest: Span::ALL, earliest: Timestamp::MAX, survivors: 0, sample: Vec::new(), random }
    }

    fn survive(&mut self, expires: Timestamp) {
        self.earliest = self.earliest.min(expires);
        self.survivors += 1;
        if self.sample.len() < SAMPLE {
            self.sample.push(expires);
        } else if let Some(slot) = self.sample.get_mut(self.random.usize(..self.survivors)) {
            *slot = expires;
        }
    }

    fn finish(mut self) -> Expiry {
        self.sample.sort_unstable();
        let ripe = self.sample.get(self.sample.len() / 4).copied().unwrap_or(Timestamp::MAX);
        Expiry { earliest: self.earliest, ripe, unpaid: self.survivors.saturating_sub(SAMPLE) / 2, pass: None }
    }
}

impl<V> Cache<V> {
    /// Does a slice of the pass, if one is due, and returns whether more remains.
    pub(super) fn expire_slice(&mut self) -> Result<bool> {
        let now = self.time.stream.get();
        let Some(mut pass) = self.expiry.pass.take().or_else(|| self.expiry.is_due(now).then(Pass::new)) else {
            return Ok(false);
        };
        for _ in 0..SLICE {
            let Some(bucket) = self.seek(&mut pass.rest, Direction::Forward)? else {
                self.expiry = pass.finish();
                return Ok(self.expiry.is_due(now));
            };
            if self.is_live(bucket) {
                pass.survive(self.entry(bucket).row.expires);
            } else {
                self.take(bucket);
            }
        }
        self.expiry.pass = Some(pass);
        Ok(true)
    }
}
