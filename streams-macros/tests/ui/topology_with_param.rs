use streams_core::prelude::*;

#[topology(application_id = "app")]
struct App {
    #[topic("lines")]
    lines: Input<String, String>,
    #[param]
    limit: u32,
}

impl Topology for App {
    fn build(self) -> Result<()> {
        Ok(())
    }
}

fn main() {}
