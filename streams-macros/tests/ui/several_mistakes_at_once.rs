use streams_core::prelude::*;

#[processor(input = (String, String), output = (String, String), keep_key)]
struct Echo {
    #[setting(defualt = 1)]
    limit: u32,
    #[store(in_memory = true)]
    seen: KeyValueStore<String, ()>,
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
