use streams_core::prelude::*;

use crate::history::Topic::{A, B, C};
use crate::history::{group, serial};
use crate::ours::{changes, present};
use crate::scenario::Scenario;

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::table("Tables.source", &[A], |inputs| changes(inputs.a.table())),
        Scenario::stream("Tables.toTable", &[A], |inputs| {
            let rekeyed =
                present(&inputs.a).map(|_, value| (group(&value), (serial(&value) % 4 != 0).then_some(value)));
            changes(rekeyed.to_table("latest"))
        }),
        Scenario::table("Tables.filterAndMap", &[A], |inputs| {
            let kept = inputs.a.table().filter(|_, value| serial(value) % 3 != 0).filter_not(|key, _| key == "k0");
            changes(kept.map_values(|value| serial(&value)))
        }),
        Scenario::table("Tables.count", &[A], |inputs| {
            changes(inputs.a.table().group_by(|_, value| group(value)).count("counts"))
        }),
        Scenario::table("Tables.sum", &[A], |inputs| {
            changes(inputs.a.table().group_by(|_, value| group(value)).sum("sums", |value| serial(value)))
        }),
        Scenario::stream("Tables.aggregate", &[A], |inputs| {
            let note = |sign| move |log: &mut String, value| log.push_str(&format!(" {sign}{value}"));
            let groups = inputs.a.table().group_by(|_, value| group(value));
            changes(groups.aggregate("logs", String::new, note('+'), note('-')))
        }),
        Scenario::table("Tables.countOfCounts", &[A], |inputs| {
            let counts = present(&inputs.a).group_by_key().count("counts");
            changes(counts.group_by(|_, count| (count % 3).to_string()).count("remainders").filter(|_, keys| *keys > 0))
        }),
        Scenario::stream("Tables.cogroup", &[A, B, C], |inputs| {
            let numbers = present(&inputs.b).map_values(|value| serial(&value)).group_by_key();
            let regrouped = present(&inputs.c).group_by(|_, value| group(value));
            let all = present(&inputs.a).group_by_key().cogroup(numbers).cogroup(regrouped);
            changes(all.aggregate("logs", String::new, |log, value| match value {
                Either::Left(Either::Left(a)) => log.push_str(&format!(" a{a}")),
                Either::Left(Either::Right(b)) => log.push_str(&format!(" b{b}")),
                Either::Right(c) => log.push_str(&format!(" c{c}")),
            }))
        }),
    ]
}
