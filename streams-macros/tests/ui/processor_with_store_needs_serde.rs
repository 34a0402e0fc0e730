use streams_core::prelude::*;

struct Line;

#[processor(input = (String, Line), output = (String, String))]
struct Echo {
    #[store]
    seen: KeyValueStore<String, ()>,
}

impl Processor for Echo {
    fn process(&mut self, _: Record<String, Line>, _: &mut Context<Self>) -> Result<()> {
        Ok(())
    }
}

fn main() {}
