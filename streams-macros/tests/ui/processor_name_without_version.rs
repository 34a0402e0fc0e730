use streams_core::prelude::*;

#[processor(input = ((), String), output = ((), String), name = "echo")]
struct Unversioned;

impl Processor for Unversioned {
    fn process(&mut self, _: Record<(), String>, _: &mut Context<Self>) -> Result<()> {
        Ok(())
    }
}

fn main() {}
