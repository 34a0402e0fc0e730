use streams_core::prelude::*;

#[processor(input = ((), String), output = ((), String), name = "prefix", version = "1")]
struct Prefix(#[param] String);

impl Processor for Prefix {
    fn process(&mut self, _: Record<(), String>, cx: &mut Context<Self>) -> Result<()> {
        cx.forward((), self.0.clone());
        Ok(())
    }
}

fn main() {}
