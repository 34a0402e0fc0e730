use streams_core::prelude::*;

#[topology(application_id = "app")]
struct App {
    #[topic("times")]
    times: Input<String, i64>,
}

impl Topology for App {
    fn build(self) -> Result<()> {
        let _ = self.times.stream().group_by_key().windowed_by(Windows::tumbling(secs(60)));
        Ok(())
    }
}

fn main() {}
