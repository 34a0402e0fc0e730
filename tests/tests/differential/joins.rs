use streams_core::prelude::*;

use crate::history::Topic::{A, B, C};
use crate::history::{Message, foreign_key, group, serial};
use crate::ours::{changes, present};
use crate::scenario::Scenario;

#[state_store(name = "history", ttl = secs(3600))]
struct History(VersionedStore<String, String>);

fn pair(left: Option<&String>, right: Option<&String>) -> String {
    let [left, right] = [left, right].map(|side| side.map_or("null", String::as_str));
    format!("{left}+{right}")
}

fn both(left: &String, right: &String) -> String {
    pair(Some(left), Some(right))
}

/// Where it knows old values, Kafka Streams leaves out some deletes of absent rows, and what would follow from them.
fn repeats(results: &mut Vec<Message>) {
    let mut last = None;
    results.retain(|result| std::mem::replace(&mut last, result.value.clone()) != result.value);
}

pub fn scenarios() -> Vec<Scenario> {
    [stream_joins(), table_joins(), foreign_key_joins()].concat()
}

fn stream_joins() -> Vec<Scenario> {
    vec![
        Scenario::stream("Joins.streamInner", &[A, B], |inputs| {
            present(&inputs.a).join("join", &inputs.b.table(), |a, b| Some(both(&a, b)))
        }),
        Scenario::stream("Joins.streamLeft", &[A, B], |inputs| {
            let rekeyed = present(&inputs.a).select_key(|_, value| group(value));
            rekeyed.left_join("join", &inputs.b.table(), |a, b| Some(pair(Some(&a), b)))
        }),
        Scenario::stream("Joins.streamWithDerivedTables", &[A, B, C], |inputs| {
            let odd = inputs.b.table().filter(|_, value| serial(value) % 2 == 1);
            let counts = present(&inputs.c).group_by_key().count("counts");
            let counts = counts.filter(|_, count| count % 3 != 0).map_values(|count| count.to_string());
            present(&inputs.a)
                .left_join("odd", &odd, |a, b| pair(Some(&a), b))
                .left_join("count", &counts, |ab, c| Some(pair(Some(&ab), c)))
        }),
        Scenario::stream("Joins.streamVersioned", &[A, B], |inputs| {
            let history = inputs.b.stream().to_table(History::store()).map_values(|value| format!("({value})"));
            present(&inputs.a).left_join("join", &history, |a, b| Some(pair(Some(&a), b)))
        }),
        Scenario::stream("Joins.globalInner", &[A, B], |inputs| {
            present(&inputs.a).join_global(&inputs.b.global_table(), |_, a| foreign_key(a), |a, b| Some(both(&a, b)))
        }),
        Scenario::stream("Joins.globalLeft", &[A, B], |inputs| {
            let table = inputs.b.global_table();
            present(&inputs.a).left_join_global(&table, |_, a| group(a), |a, b| Some(pair(Some(&a), b)))
        }),
    ]
}

fn table_joins() -> Vec<Scenario> {
    let filtered = Scenario::table("Joins.tableFiltered", &[A, B], |inputs| {
        let odd = inputs.b.table().filter(|_, value| serial(value) % 2 == 1);
        changes(inputs.a.table().left_join("join", &odd, |a, b| pair(Some(a), b)))
    });
    vec![
        Scenario::table("Joins.tableInner", &[A, B], |inputs| {
            changes(inputs.a.table().join("join", &inputs.b.table(), both))
        }),
        Scenario::table("Joins.tableLeft", &[A, B], |inputs| {
            changes(inputs.a.table().left_join("join", &inputs.b.table(), |a, b| pair(Some(a), b)))
        }),
        Scenario::table("Joins.tableOuter", &[A, B], |inputs| {
            changes(inputs.a.table().outer_join("join", &inputs.b.table(), pair))
        }),
        Scenario::table("Joins.tableWithAggregate", &[A, B], |inputs| {
            let counts = present(&inputs.b).group_by(|_, value| group(value)).count("counts");
            changes(inputs.a.table().outer_join("join", &counts.map_values(|count| count.to_string()), pair))
        }),
        Scenario::table("Joins.tableVersioned", &[A, B], |inputs| {
            changes(inputs.a.table().join("join", &inputs.b.stream().to_table(History::store()), both))
        }),
        Scenario { overlook: repeats, ..filtered },
    ]
}

fn foreign_key_joins() -> Vec<Scenario> {
    let chained = Scenario::table("Joins.foreignKeyChain", &[A, B, C], |inputs| {
        let ab = inputs.a.table().join_on("ab", &inputs.b.table(), |a| foreign_key(a), |a, b| both(b, a));
        let abc = ab.join_on("abc", &inputs.c.table(), |ba| foreign_key(ba), |ba, c| both(c, ba));
        changes(abc.group_by(|_, cba| group(cba)).sum("sums", |cba| serial(cba)).filter(|_, sum| *sum > 0))
    });
    // One change reaches a group from several tasks, in no fixed order.
    let last_value = |results: &mut Vec<Message>| {
        *results = Vec::from_iter(results.pop().map(|last| Message { timestamp: 0, ..last }));
    };
    vec![
        Scenario::table("Joins.foreignKeyInner", &[A, B], |inputs| {
            changes(inputs.a.table().join_on("join", &inputs.b.table(), |a| foreign_key(a), both))
        }),
        Scenario::table("Joins.foreignKeyLeft", &[A, B], |inputs| {
            changes(inputs.a.table().left_join_on(
                "join",
                &inputs.b.table(),
                |a| foreign_key(a),
                |a, b| pair(Some(a), b),
            ))
        }),
        Scenario { overlook: last_value, ..chained },
    ]
}
