//! Counts the records of each value in each hour, and writes only the final counts.

use streams_core::prelude::*;

#[topology(application_id = "window-close")]
pub struct App {
    #[topic("{application.id}.in")]
    events: Input<Option<String>, String>,
    #[topic("{application.id}.out")]
    counts: Output<String, i64>,
}

impl Topology for App {
    fn build(self) -> Result<()> {
        let events = self.events.stream().group_by(|_, event| event.clone());
        let counts = events.windowed_by(Windows::tumbling(secs(3600)).grace(secs(0))).count("counts");
        counts.on_close().map(|event, count| (format!("{}@{}", event.key, event.start.0), count)).to(self.counts);
        counts.late().map(|_, count| ("late".to_owned(), count)).to(self.counts);
        Ok(())
    }
}
