use streams_core::prelude::*;

#[processor(input = (String, String), output = (i64, String), keeps_key)]
struct Echo;

impl Processor for Echo {
    fn process(&mut self, _: Record<String, String>, _: &mut Context<Self>) -> Result<()> {
        Ok(())
    }
}

fn main() {}
