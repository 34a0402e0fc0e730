use streams_core::prelude::*;

#[topology(application_id = "app")]
struct App {
    #[topic("lines")]
    lines: Stream<String, String>,
}

impl Topology for App {
    fn build(self) -> Result<()> {
        Ok(())
    }
}

fn main() {}
