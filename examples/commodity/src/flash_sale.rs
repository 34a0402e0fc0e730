//! Counts each customer's latest vote, among those cast while voting was open.

use streams_core::prelude::*;

use crate::dates::Instant;

#[message(json)]
#[derive(Debug)]
#[serde(rename_all = "camelCase")]
pub struct Vote {
    customer_id: String,
    item_name: String,
}

/// Each customer's item.
pub fn choices(votes: Stream<Option<String>, Vote>) -> Stream<String, String> {
    votes.apply("vote", WhileOpen::supplier()).map(|_, vote| (vote.customer_id, vote.item_name))
}

pub fn count(choices: &Table<String, String>) -> Stream<String, i64> {
    choices.group_by(|_, item| item.clone()).count("votes").updates()
}

#[processor(input = (Option<String>, Vote), output = (Option<String>, Vote), keeps_key)]
struct WhileOpen {
    #[setting]
    start: Option<Instant>,
    #[setting]
    end: Option<Instant>,
}

impl Processor for WhileOpen {
    fn process(&mut self, record: Record<Option<String>, Vote>, cx: &mut Context<Self>) -> Result<()> {
        let time = record.timestamp;
        if self.start.is_none_or(|start| start.0 <= time) && self.end.is_none_or(|end| time <= end.0) {
            cx.forward_record(record);
        }
        Ok(())
    }
}
