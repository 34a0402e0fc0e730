//! Keeps the counts, and publishes them.

use streams_core::prelude::*;

use crate::github::PrInfo;

const STORE_KEY: &str = "state-counter";

#[message(json)]
#[derive(Clone, Debug, Default, PartialEq)]
pub struct StateCounter {
    pub open: u64,
    pub closed: u64,
}

impl StateCounter {
    fn count(&mut self, state: &str) {
        if state.eq_ignore_ascii_case("open") {
            self.open += 1;
        } else {
            self.closed += 1;
        }
    }
}

#[state_store(name = "pr-state", in_memory)]
pub struct PrState(KeyValueStore<String, StateCounter>);

#[processor(input = (String, PrInfo), output = (String, StateCounter))]
pub struct PrRatio {
    #[store]
    state: PrState,
}

impl Processor for PrRatio {
    fn init(&mut self, cx: &mut Context<Self>) -> Result<()> {
        cx.schedule(secs(1), Clock::Stream, Self::publish);
        Ok(())
    }

    fn process(&mut self, record: Record<String, PrInfo>, _: &mut Context<Self>) -> Result<()> {
        let Some(state) = record.value.state else { return Ok(()) };
        self.state.update(STORE_KEY, |counter| counter.count(&state))
    }
}

impl PrRatio {
    fn publish(&mut self, _: Timestamp, cx: &mut Context<Self>) -> Result<()> {
        if let Some(counter) = self.state.get(STORE_KEY)? {
            info!(counter.open, counter.closed, "pull requests");
            cx.forward("pr".into(), counter);
        }
        Ok(())
    }
}
