use streams_core::prelude::*;

struct App;

impl Topology for App {
    fn build(self) -> Result<()> {
        Ok(())
    }
}

fn main() {}
