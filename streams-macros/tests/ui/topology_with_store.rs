use streams_core::prelude::*;

#[topology(application_id = "app")]
struct App {
    #[topic("lines")]
    lines: Input<String, String>,
    #[store]
    seen: KeyValueStore<String, ()>,
}

impl Topology for App {
    fn build(self) -> Result<()> {
        Ok(())
    }
}

fn main() {}
