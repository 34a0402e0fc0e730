//! Serves sessions, versions and a global table, all from one topic.

use streams_core::prelude::*;

#[state_store(name = "sessions", queryable)]
struct Visits(SessionStore<String, i64>);

#[state_store(name = "versions", ttl = secs(3600), queryable)]
struct Versions(VersionedStore<String, String>);

#[topology(application_id = "kinds")]
pub struct App {
    #[topic("{application.id}.in")]
    input: Input<String, Option<String>>,
}

impl Topology for App {
    fn build(self) -> Result<()> {
        let sessions = Sessions::with_gap(millis(10)).grace(secs(3600));
        self.input.stream().group_by_key().windowed_by(sessions).count(Visits::store());
        self.input.stream().to_table(Versions::store()).updates().for_each(|_, _| {});
        self.input.global_table().queryable("global");
        Ok(())
    }
}
