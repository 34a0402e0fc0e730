//! One result for each window, across its keys.

use std::collections::BTreeMap;

use streams_core::WindowedTable;

use super::*;

fn totals(sums: &WindowedTable<String, i64>) -> Text {
    let totals = sums.summarize("totals", || 0, |total, _, sum| *total += sum, |total, other: i64| *total += other);
    totals.map(|window, total| (format!("{}..{}", window.start.0, window.end.0), total.to_string()))
}

fn by_value(a: &Source) -> streams_core::Grouped<String, i64> {
    a.stream().group_by(|_, value| value.to_string())
}

#[test]
fn a_summary_comes_as_soon_as_its_window_closes() -> Result<()> {
    let windows = Windows::hopping(millis(100), millis(20)).grace(millis(0));
    let mut rig = Rig::new(|a, _| totals(&by_value(&a).windowed_by(windows).sum("sums", |value| *value)))?;
    for (value, time) in [(1, 10), (2, 30), (4, 99)] {
        rig.0.send_at(App::A, "k", value, Timestamp(time))?;
    }
    assert_eq!(rig.0.take(App::RESULTS)?, []);
    rig.0.restart()?;
    rig.0.send_at(App::A, "k", 8, Timestamp(100))?;
    assert_eq!(rig.0.take(App::RESULTS)?, [("0..100".into(), "7".into())]);
    Ok(())
}

#[test]
fn summaries_of_every_kind_of_window_miss_no_result() -> Result<()> {
    let thirds = |time: Timestamp| [Timestamp(time.0 / 30 * 30)..Timestamp(time.0 / 30 * 30 + 30)];
    let kinds = [Windows::hopping(millis(50), millis(20)), Windows::sliding(millis(25)), Windows::custom(thirds)];
    for windows in kinds.map(|kind| Some(kind.grace(millis(5)))).into_iter().chain([None]) {
        let mut rig = Rig::new(|a, _| {
            let sums = match windows {
                Some(windows) => by_value(&a).windowed_by(windows).sum("sums", |value| *value),
                None => by_value(&a).windowed_by(Sessions::with_gap(millis(10)).grace(millis(5))).count("sums"),
            };
            let parts = sums.on_close().map(|it, sum| (format!("{}..{}", it.start.0, it.end.0), format!("+{sum}")));
            totals(&sums).merge(parts)
        })?;
        let mut random = fastrand::Rng::with_seed(1);
        for step in 1..100 {
            let (key, time) = (random.alphabetic().to_string(), Timestamp(step * 5 - random.i64(0..5)));
            rig.0.send_at(App::A, key, random.i64(1..6), time)?;
        }
        rig.0.end_input()?;
        let (mut parts, mut summaries) = (BTreeMap::new(), BTreeMap::new());
        for (window, text) in rig.0.take(App::RESULTS)? {
            match text.strip_prefix('+') {
                Some(part) => *parts.entry(window).or_default() += part.parse::<i64>()?,
                None => assert_eq!(summaries.insert(window, text.parse::<i64>()?), None),
            }
        }
        assert!(parts.len() > 10);
        assert_eq!(summaries, parts);
    }
    Ok(())
}
