use streams_core::prelude::*;

#[processor(input = (String, String), output = (String, String))]
struct Echo {
    #[output]
    alerts: String,
}

impl Processor for Echo {
    fn process(&mut self, _: Record<String, String>, _: &mut Context<Self>) -> Result<()> {
        Ok(())
    }
}

fn main() {}
