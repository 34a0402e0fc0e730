use crate::history::Topic::{A, B};
use crate::history::{group, serial};
use crate::ours::{changes, present};
use crate::scenario::Scenario;

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::table("Aggregates.count", &[A], |inputs| changes(present(&inputs.a).group_by_key().count("counts"))),
        Scenario::table("Aggregates.reduce", &[A], |inputs| {
            changes(present(&inputs.a).group_by_key().reduce("all", |so_far, value| format!("{so_far} {value}")))
        }),
        Scenario::table("Aggregates.sum", &[A, B], |inputs| {
            let both = present(&inputs.a).merge(present(&inputs.b));
            changes(both.group_by(|_, value| group(value)).sum("sums", |value| serial(value)))
        }),
        Scenario::stream("Aggregates.aggregate", &[A], |inputs| {
            let groups = present(&inputs.a).group_by(|_, value| group(value));
            changes(groups.aggregate("all", || "<".to_owned(), |all, value| all.push_str(&value)))
        }),
        Scenario::table("Aggregates.highest", &[A], |inputs| {
            let raise = |highest: &mut i64, number: i64| *highest = number.max(*highest);
            let groups = present(&inputs.a).group_by(|_, value| group(value));
            changes(groups.aggregate_combining("highest", || 0, move |it, value| raise(it, serial(&value) % 37), raise))
        }),
    ]
}
