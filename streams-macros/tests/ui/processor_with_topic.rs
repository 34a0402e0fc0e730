use streams_core::prelude::*;

#[processor(input = (String, String), output = (String, String))]
struct Echo {
    #[topic("alerts")]
    alerts: Output<String, String>,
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
