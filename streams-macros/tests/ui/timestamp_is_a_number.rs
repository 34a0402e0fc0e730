use streams_core::prelude::*;

#[topology(application_id = "app")]
struct App {
    #[topic("times", timestamp = i64::clone)]
    times: Input<String, i64>,
}

impl Topology for App {
    fn build(self) -> Result<()> {
        Ok(())
    }
}

fn main() {}
