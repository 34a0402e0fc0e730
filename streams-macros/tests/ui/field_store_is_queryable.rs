use streams_core::prelude::*;

#[processor(input = (String, i64), output = (String, i64))]
struct Dedupe {
    #[store(queryable)]
    seen: KeyValueStore<String, ()>,
}

impl Processor for Dedupe {
    fn process(&mut self, _: Record<String, i64>, _: &mut Context<Self>) -> Result<()> {
        Ok(())
    }
}

fn main() {}
