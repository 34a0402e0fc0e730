use streams_core::prelude::*;

#[topology]
struct App {
    #[topic("lines")]
    lines: Input<String, String>,
}

impl Topology for App {
    fn build(self) -> Result<()> {
        Ok(())
    }
}

fn main() {}
