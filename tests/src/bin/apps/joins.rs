//! Combines the topics `in` and `side`, in the way that the setting `kind` names.

use streams_core::prelude::*;

#[message(json)]
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Id {
    id: i64,
}

#[topology(application_id = "joins")]
pub struct App {
    #[topic("{application.id}.in")]
    input: Input<String, Option<String>>,
    #[topic("{application.id}.side")]
    side: Input<String, Option<String>>,
    #[topic("{application.id}.in")]
    json_input: Input<Id, String>,
    #[topic("{application.id}.side")]
    json_side: Input<Id, Option<String>>,
    #[topic("{application.id}.out")]
    output: Output<String, String>,
    #[setting]
    kind: String,
}

impl Topology for App {
    fn build(self) -> Result<()> {
        let present = |topic: &Input<_, _>| topic.stream().flat_map_values(|value: Option<String>| value);
        let pair = |value: String, row: Option<&String>| format!("{value}+{}", row.map_or("null", String::as_str));
        let both = move |value: &String, row: &String| pair(value.clone(), Some(row));
        let results = match &*self.kind {
            "stream" => present(&self.input).left_join("join", &self.side.table(), pair),
            "json" => self
                .json_input
                .stream()
                .left_join("join", &self.json_side.table(), pair)
                .select_key(|key, _| key.id.to_string()),
            "global" => present(&self.input).left_join_global(&self.side.global_table(), |key, _| key.clone(), pair),
            "table" => self.input.table().join("join", &self.side.table(), both).updates(),
            "foreign" => self.input.table().join_on("join", &self.side.table(), String::clone, both).updates(),
            "merge" => {
                let merged = present(&self.input).merge(present(&self.side)).group_by_key();
                merged.count("join").filter(|_, count| *count == 2).updates().map_values(|_| "both".to_owned())
            }
            other => return Err(format!("no such kind: {other}").into()),
        };
        results.to(self.output);
        Ok(())
    }
}
