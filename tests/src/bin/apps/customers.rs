//! Counts and joins by an Avro key, looks up a global table of Avro, and writes Avro to chosen topics.

use streams_core::prelude::*;

#[message(avro)]
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Id {
    id: i64,
}

#[message(avro, name = "shop.Label")]
#[derive(Clone)]
struct Label {
    text: Option<String>,
}

#[topology(application_id = "customers")]
pub struct App {
    #[topic("{application.id}.names")]
    names: Input<Id, Option<Label>>,
    #[topic("{application.id}.visits")]
    visits: Input<Id, String>,
    #[topic("{application.id}.places")]
    places: Input<String, Option<Label>>,
    #[topic("{application.id}.totals")]
    totals: Output<i64, String>,
    #[topic("{application.id}.seen")]
    seen: Output<i64, Label>,
}

impl Topology for App {
    fn build(self) -> Result<()> {
        let counts = self.visits.stream().group_by_key().count("counts");
        let total = |count: &i64, name: &Label| format!("{} {count}", name.text.as_deref().unwrap_or("?"));
        counts.join("named", &self.names.table(), total).updates().select_key(|key, _| key.id).to(self.totals);

        let visits = self.visits.stream().select_key(|key, _| key.id);
        let places =
            visits.join_global(&self.places.global_table(), |_, place| place.clone(), |_, place| place.clone());
        places.to_chosen(self.seen, |_, place| place.text.clone());
        Ok(())
    }
}
