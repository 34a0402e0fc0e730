//! Counts the records with each value, in RocksDB, behind a repartition topic.

use streams_core::prelude::*;

#[topology(application_id = "counts")]
pub struct App {
    #[topic("{application.id}.in")]
    input: Input<String, String>,
    #[topic("{application.id}.out")]
    output: Output<String, i64>,
    /// Stands for a later build, with one more operator.
    #[setting(default = false)]
    filtered: bool,
}

impl Topology for App {
    fn build(self) -> Result<()> {
        let words = self.input.stream();
        let words = if self.filtered { words.filter(|_, word| !word.is_empty()) } else { words };
        words.group_by(|_, word| word.clone()).count("counts").updates().to(self.output);
        Ok(())
    }
}
