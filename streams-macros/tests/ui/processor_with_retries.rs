use streams_core::prelude::*;

#[processor(input = (String, i64), output = (String, i64), retries = 1)]
struct Fetch;

impl Processor for Fetch {
    fn process(&mut self, _: Record<String, i64>, _: &mut Context<Self>) -> Result<()> {
        Ok(())
    }
}

fn main() {}
