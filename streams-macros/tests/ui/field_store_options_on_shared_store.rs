use streams_core::prelude::*;

#[state_store(name = "counts")]
struct Counts(KeyValueStore<String, i64>);

#[processor(input = (String, String), output = (String, String))]
struct Echo {
    #[store(in_memory)]
    counts: Counts,
}

impl Processor for Echo {
    fn process(&mut self, _: Record<String, String>, _: &mut Context<Self>) -> Result<()> {
        Ok(())
    }
}

fn wire(lines: Stream<String, String>) -> Stream<String, String> {
    lines.apply("echo", Echo::supplier())
}

fn main() {}
