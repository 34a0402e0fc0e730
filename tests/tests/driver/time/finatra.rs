//! Finatra's `aggregate`, `sum` and `sample`.

use streams_core::{Emit, Sample};

use super::*;

const MINUTE: i64 = 60_000;
const HOUR: i64 = 60 * MINUTE;

#[state_store(name = "hourly")]
struct Hourly(WindowStore<String, i64>);

fn hours() -> Windows {
    Windows::tumbling(secs(3600)).allowed_lateness(secs(300))
}

fn counts(emit: Emit) -> Result<Rig> {
    Rig::new(move |a, _| {
        let words = a.stream().group_by(|word, _| word.clone());
        let counts = words.windowed_by(hours().retain(secs(1800))).count(Hourly::store());
        text(counts.results(emit).select_key(|window, _| format!("{} {}h", window.key, window.start.0 / HOUR)))
    })
}

#[test]
fn results_are_open_then_closed_then_restated() -> Result<()> {
    let mut rig = counts(Emit::OpenAndClosed)?;
    assert_eq!(sorted(rig.backlog([("a", 0, 0), ("b", 0, 0), ("b", 0, 0)])?), ["a 0h Open(1)", "b 0h Open(2)"]);
    assert_eq!(sorted(rig.a("c", 0, 5 * HOUR)?), ["a 0h Closed(1)", "b 0h Closed(2)", "c 5h Open(1)"]);
    rig.0.send_at(App::A, "a", 0, Timestamp(30 * MINUTE))?;
    let restated = Record::new("a 0h".to_owned(), "Restatement(1)".to_owned(), Timestamp(5 * HOUR - 1));
    assert_eq!(rig.0.take_records(App::RESULTS)?, [restated]);
    Ok(())
}

#[test]
fn a_closed_window_is_final_and_can_be_read_until_it_expires() -> Result<()> {
    let mut rig = counts(Emit::default())?;
    let first =
        |rig: &Rig| -> Result<_> { Ok(rig.0.entries::<Hourly>()?.into_iter().find(|((_, start), _)| start.0 == 0)) };
    assert_eq!(rig.backlog([("a", 0, 0), ("z", 0, 65 * MINUTE)])?, NOTHING);
    assert_eq!(rig.a("z", 0, 65 * MINUTE + 1)?, ["a 0h Closed(1)"]);
    assert_eq!(rig.a("a", 0, 0)?, ["a 0h Restatement(1)"]);
    rig.a("z", 0, 95 * MINUTE)?;
    rig.0.restart()?;
    assert_eq!((rig.take()?, first(&rig)?), (vec![], Some((("a".into(), Timestamp(0)), 1))));
    rig.a("z", 0, 95 * MINUTE + 1)?;
    rig.0.restart()?;
    assert_eq!(first(&rig)?, None);
    Ok(())
}

#[test]
fn windowed_counts_add_up_in_their_own_windows() -> Result<()> {
    let mut rig = Rig::new(|a, _| {
        let counts = a.stream().group_by_key().windowed_by(hours()).count("by-key").results(Emit::Closed);
        let all = counts.map_timestamp(|window, _, _| window.start).group_by(|_, _| "all".to_owned());
        windows(all.windowed_by(hours()).sum("all", |count| count.into_value()).results(Emit::Closed))
    })?;
    let keys = ["a", "b", "c", "d", "e"];
    assert_eq!(rig.backlog(keys.map(|key| (key, 0, MINUTE)))?, NOTHING);
    // The other partitions are idle, but have open windows.
    assert_eq!(rig.a("a", 0, 3 * HOUR)?, NOTHING);
    assert_eq!(rig.backlog(keys.map(|key| (key, 0, 3 * HOUR)))?, ["all 0..3600000 Closed(5)"]);
    Ok(())
}

#[state_store(name = "samples")]
struct Samples(KeyValueStore<String, Sample<i64>>);

#[test]
fn a_sample_keeps_some_values_and_their_count_until_it_expires() -> Result<()> {
    let mut rig = Rig::new(|a, b| {
        a.stream().group_by(|key, _| key.to_uppercase()).sample(Samples::store(), 5, Some(secs(60)));
        text(b.stream())
    })?;
    rig.backlog((1..=6).map(|value| ("k", value, value * 1000)))?;
    rig.0.restart()?;
    rig.a("other", 0, 61_000)?;
    let Sample { count, mut values } = rig.0.get::<Samples>("K")?.ok_or("there is no sample")?;
    values.sort_unstable();
    values.dedup();
    assert!(count == 6 && values.len() == 5 && values.iter().all(|value| (1..=6).contains(value)), "{values:?}");
    rig.a("other", 0, 61_001)?;
    assert_eq!((rig.0.get::<Samples>("K")?, rig.0.counter("samples.expired")), (None, Some(1)));
    Ok(())
}

#[test]
fn a_record_past_a_samples_expiry_begins_the_next_one() -> Result<()> {
    let records = [("k", 1, 1000), ("k", 2, 2000), ("k", 3, 100_000), ("k", 4, 101_000)];
    for together in [1, records.len()] {
        let mut rig = Rig::new(|a, b| {
            a.stream().group_by(|key, _| key.to_uppercase()).sample(Samples::store(), 5, Some(secs(60)));
            text(b.stream())
        })?;
        records.chunks(together).try_for_each(|backlog| rig.backlog(backlog.to_vec()).map(drop))?;
        rig.a("other", 0, 160_000)?;
        assert_eq!(rig.0.get::<Samples>("K")?, Some(Sample { count: 2, values: vec![3, 4] }));
        assert_eq!(rig.0.counter("samples.expired"), Some(1));
        rig.a("other", 0, 160_001)?;
        assert_eq!((rig.0.get::<Samples>("K")?, rig.0.counter("samples.expired")), (None, Some(2)));
    }
    Ok(())
}
