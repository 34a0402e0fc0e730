use streams_core::prelude::*;

#[processor(input = (String, String), output = (String, String))]
struct Echo;

impl Processor for Echo {
    fn process(&mut self, _: Record<String, String>, _: &mut Context<Self>) -> Result<()> {
        Ok(())
    }
}

fn wire(numbers: Stream<String, i64>) -> Stream<String, String> {
    numbers.apply("echo", Echo::supplier())
}

fn main() {}
