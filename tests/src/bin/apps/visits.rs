//! Uses a topic in every way: as a stream, a table and a global table, and as both output and input.

use streams_core::prelude::*;

#[topology(application_id = "visits")]
pub struct App {
    #[topic("{application.id}.in")]
    visits: Input<String, String>,
    #[topic("{application.id}.names")]
    names: Input<String, Option<String>>,
    #[topic("{application.id}.places")]
    places: Input<String, Option<String>>,
    #[topic("{application.id}.middle")]
    to_middle: Output<String, String>,
    #[topic("{application.id}.middle")]
    from_middle: Input<String, String>,
    #[topic("{application.id}.out")]
    counts: Output<String, i64>,
}

impl Topology for App {
    fn build(self) -> Result<()> {
        self.visits
            .stream()
            .left_join("named", &self.names.table(), |place, _| place)
            .left_join_global(
                &self.places.global_table(),
                |_, place: &String| place.clone(),
                |place, _: Option<&String>| place,
            )
            .to(self.to_middle);
        self.from_middle.stream().group_by(|_, place| place.clone()).count("counts").updates().to(self.counts);
        Ok(())
    }
}
