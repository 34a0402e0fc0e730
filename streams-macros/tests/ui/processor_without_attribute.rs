use streams_core::prelude::*;

struct Echo;

impl Processor for Echo {
    fn process(&mut self, _: Record<String, String>, _: &mut Context<Self>) -> Result<()> {
        Ok(())
    }
}

fn main() {}
