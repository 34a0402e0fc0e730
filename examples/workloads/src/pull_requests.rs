//! Counts each partition's open and closed pull requests, and publishes them every second of stream time.

use streams_core::prelude::*;

const STORE_KEY: &str = "state-counter";

#[message(json)]
struct Envelope {
    data: PullRequest,
}

#[message(json)]
#[derive(Clone)]
struct PullRequest {
    state: String,
    created_at: Option<String>,
    closed_at: Option<String>,
    number: i64,
}

#[message(json)]
#[derive(Clone, Default)]
struct Counter {
    open: u64,
    closed: u64,
}

#[state_store(name = "pr-state", in_memory)]
struct PrState(KeyValueStore<String, Counter>);

#[processor(input = (Option<String>, PullRequest), output = (String, Counter))]
struct Ratio {
    #[store]
    state: PrState,
}

impl Processor for Ratio {
    fn init(&mut self, cx: &mut Context<Self>) -> Result<()> {
        cx.schedule(secs(1), Clock::Stream, Self::publish);
        Ok(())
    }

    fn process(&mut self, record: Record<Option<String>, PullRequest>, _: &mut Context<Self>) -> Result<()> {
        let is_open = record.value.state.eq_ignore_ascii_case("open");
        self.state.update(STORE_KEY, |counter| if is_open { counter.open += 1 } else { counter.closed += 1 })
    }
}

impl Ratio {
    fn publish(&mut self, _: Timestamp, cx: &mut Context<Self>) -> Result<()> {
        if let Some(counter) = self.state.get(STORE_KEY)? {
            cx.forward(format!("pr-{}", cx.partition()), counter);
        }
        Ok(())
    }
}

#[topology(application_id = "pull-requests")]
pub struct App {
    #[topic("{application.id}.in")]
    pull_requests: Input<Option<String>, Envelope>,
    #[topic("{application.id}.out")]
    counts: Output<String, Counter>,
}

impl Topology for App {
    fn build(self) -> Result<()> {
        self.pull_requests
            .stream()
            .map_values(|envelope| envelope.data)
            .apply("ratio", Ratio::supplier())
            .to(self.counts);
        Ok(())
    }
}
