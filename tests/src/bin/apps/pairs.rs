//! Joins two streams within a second, with no grace.

use streams_core::prelude::*;

#[topology(application_id = "pairs")]
pub struct App {
    #[topic("{application.id}.in")]
    left: Input<String, String>,
    #[topic("{application.id}.side")]
    right: Input<String, String>,
    #[topic("{application.id}.out")]
    pairs: Output<String, String>,
}

impl Topology for App {
    fn build(self) -> Result<()> {
        let window = JoinWindow::within(secs(1)).grace(secs(0));
        let pair = |left: &String, right: Option<&String>| format!("{left} {}", right.map_or("alone", String::as_str));
        self.left.stream().left_join_within("pairs", self.right.stream(), window, pair).to(self.pairs);
        Ok(())
    }
}
