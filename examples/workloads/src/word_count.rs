//! Counts the words of all lines.

use streams_core::prelude::*;

#[topology(application_id = "word-count")]
pub struct App {
    #[topic("{application.id}.in")]
    lines: Input<Option<Vec<u8>>, String>,
    #[topic("{application.id}.out")]
    counts: Output<String, i64>,
}

impl Topology for App {
    fn build(self) -> Result<()> {
        self.lines
            .stream()
            .flat_map(|_, line| line.split(' ').map(|word| (word.to_owned(), ())).collect::<Vec<_>>())
            .group_by_key()
            .count("counts")
            .updates()
            .to(self.counts);
        Ok(())
    }
}
