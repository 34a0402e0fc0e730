use crate::history::Topic::{A, B};
use crate::history::{group, serial};
use crate::ours::present;
use crate::scenario::Scenario;

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::stream("Stateless.filter", &[A], |inputs| {
            let odd = |_: &_, value: &Option<String>| value.as_deref().is_some_and(|value| serial(value) % 2 == 1);
            inputs.a.stream().filter(|key, _| key != "k0").filter_not(odd)
        }),
        Scenario::stream("Stateless.map", &[A], |inputs| {
            let swapped = present(&inputs.a).map(|key, value| (group(&value), format!("{key}/{value}")));
            swapped.select_key(|key, _| key.to_uppercase()).repartition("swapped").map_values(Some)
        }),
        Scenario::stream("Stateless.flatMap", &[A], |inputs| {
            let both = present(&inputs.a).flat_map(|key, value| [(group(&value), value.clone()), (key, value)]);
            both.flat_map_values(|value| (0..serial(&value) % 3).map(move |copy| Some(format!("{value}#{copy}"))))
        }),
        Scenario::stream("Stateless.branchAndMerge", &[A, B], |inputs| {
            let (even, odd) = present(&inputs.a).branch(|_, value| serial(value) % 2 == 0);
            even.map_values(|value| format!("even {value}")).merge(odd).map_values(Some).merge(inputs.b.stream())
        }),
    ]
}
