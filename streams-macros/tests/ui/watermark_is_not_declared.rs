use streams_core::prelude::*;

#[processor(input = (String, i64), output = (String, i64))]
struct Watch;

impl Processor for Watch {
    fn process(&mut self, _: Record<String, i64>, _: &mut Context<Self>) -> Result<()> {
        Ok(())
    }

    fn on_watermark(&mut self, _: Timestamp, _: &mut Context<Self>) -> Result<()> {
        Ok(())
    }
}

fn main() {}
