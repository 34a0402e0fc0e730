use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use streams_core::{Headers, WindowedTable};

use super::*;

fn tens(input: &Source) -> WindowedTable<String, i64> {
    input.stream().group_by_key().windowed_by(Windows::tumbling(millis(10)).grace(millis(5))).sum("sums", |it| *it)
}

fn closed_and_late(table: &WindowedTable<String, i64>) -> Text {
    windows(table.on_close()).merge(labelled("late", windows(table.late())))
}

#[test]
fn a_window_closes_when_a_record_is_its_grace_past_its_end() -> Result<()> {
    let mut rig = Rig::new(|a, _| closed_and_late(&tens(&a)))?;
    assert_eq!(rig.backlog([("k", 1, 3), ("k", 10, 14), ("k", 2, 9)])?, NOTHING);
    assert_eq!(rig.a("k", 20, 15)?, ["k 0..10 3"]);
    assert_eq!(rig.a("k", 4, 9)?, ["late k 0..10 4"]);
    rig.0.end_input()?;
    assert_eq!(rig.take()?, ["k 10..20 30"]);
    assert_eq!(["late", "closed", "expired"].map(|it| rig.0.counter(&format!("sums.{it}"))), [1, 2, 2].map(Some));
    Ok(())
}

#[test]
fn a_record_for_a_closed_window_is_still_late_after_a_restart() -> Result<()> {
    let mut rig = Rig::new(|a, _| closed_and_late(&tens(&a)))?;
    assert_eq!(rig.backlog([("k", 1, 3), ("k", 10, 15)])?, ["k 0..10 1"]);
    rig.0.restart()?;
    assert_eq!(rig.a("k", 4, 9)?, ["late k 0..10 4"]);
    assert_eq!(rig.a("k", 0, 25)?, ["k 10..20 10"]);
    Ok(())
}

#[test]
fn a_commit_has_one_update_for_each_window_even_if_it_closes_meanwhile() -> Result<()> {
    let mut rig = Rig::new(|a, _| windows(tens(&a).updates()))?;
    let updates = rig.backlog([("k", 1, 1), ("k", 2, 2), ("k", 4, 12), ("k", 8, 30), ("k", 16, 31)])?;
    assert_eq!(updates, ["k 0..10 3", "k 10..20 4", "k 30..40 24"]);
    assert_eq!(rig.a("k", 1, 100)?, ["k 100..110 1"]);
    Ok(())
}

#[test]
fn a_record_is_added_once_however_many_hopping_windows_it_is_in() -> Result<()> {
    let calls = Arc::new(AtomicUsize::new(0));
    let counted = || {
        let calls = calls.clone();
        move |total: &mut i64, value: i64| {
            calls.fetch_add(1, Ordering::Relaxed);
            *total += value;
        }
    };
    let (add, combine) = (counted(), counted());
    let mut rig = Rig::new(|a, _| {
        let hopping = a.stream().group_by_key().windowed_by(Windows::hopping(secs(500), secs(1)).grace(secs(0)));
        windows(hopping.aggregate_combining("sums", || 0, add, combine).on_close())
    })?;
    (0..100).try_for_each(|index| rig.a("k", 1, 1_000_000 + index).map(drop))?;
    assert_eq!(calls.load(Ordering::Relaxed), 100);
    rig.0.restart()?;
    rig.0.end_input()?;
    let closed = rig.take()?;
    assert!(closed.len() == 500 && closed.iter().all(|window| window.ends_with(" 100")), "{closed:?}");
    Ok(())
}

#[test]
fn a_record_that_bridges_two_sessions_replaces_both() -> Result<()> {
    let mut rig = Rig::new(|a, _| {
        let visits =
            a.stream().group_by_key().windowed_by(Sessions::with_gap(millis(10)).grace(millis(20))).count("visits");
        windows(visits.to_stream()).merge(labelled("final", closed_and_late(&visits)))
    })?;
    assert_eq!(rig.backlog([("k", 0, 100), ("k", 0, 120)])?, ["k 100..100 Some(1)", "k 120..120 Some(1)"]);
    assert_eq!(rig.a("k", 0, 110)?, ["k 100..100 None", "k 120..120 None", "k 100..120 Some(3)"]);
    assert_eq!(rig.a("k", 0, 150)?, ["k 150..150 Some(1)"]);
    assert_eq!(rig.a("k", 0, 151)?, ["final k 100..120 3", "k 150..150 None", "k 150..151 Some(2)"]);
    assert_eq!(rig.a("k", 0, 119)?, ["final late k 119..119 1"]);
    Ok(())
}

#[test]
fn suppression_sends_the_latest_record_once_the_first_has_waited() -> Result<()> {
    let mut rig = Rig::new(|a, _| text(a.stream().suppress("thin", millis(10))))?;
    assert_eq!(rig.backlog([("k", 1, 0), ("k", 2, 4), ("k", 3, 9)])?, NOTHING);
    rig.0.restart()?;
    assert_eq!(rig.a("k", 4, 10)?, ["k 4"]);
    assert_eq!(rig.a("k", 5, 0)?, ["k 5"]);
    assert_eq!(rig.a("k", 6, 11)?, NOTHING);
    Ok(())
}

#[test]
fn headers_reach_updates_and_survive_suppression() -> Result<()> {
    let mut rig = Rig::new(|a, _| {
        let hopping = a.stream().group_by_key().windowed_by(Windows::hopping(millis(10), millis(5)).grace(secs(0)));
        windows(hopping.count("counts").suppress("thin", millis(100)))
    })?;
    let (mut record, mut headers) = (Record::new("k".to_owned(), 1, Timestamp(7)), Headers::default());
    headers.add("trace", "t-1");
    record.headers = headers.clone();
    rig.0.send_record(App::A, record)?;
    rig.0.restart()?;
    rig.0.end_input()?;
    let results = rig.0.take_records(App::RESULTS)?;
    assert_eq!(Vec::from_iter(results.iter().map(|result| &result.headers)), [&headers; 2]);
    Ok(())
}

#[test]
fn windows_that_cannot_work_are_refused_by_name() {
    let refusal = |definition: Windows| {
        let rig = Rig::new(|a, _| windows(a.stream().group_by_key().windowed_by(definition).count("counts").updates()));
        rig.and_then(|mut rig| rig.a("k", 1, 50)).unwrap_err().to_string()
    };
    assert!(refusal(Windows::tumbling(secs(0)).grace(secs(0))).contains("`counts` cannot work: its windows must last"));
    assert!(refusal(Windows::hopping(secs(1), secs(2)).grace(secs(0))).contains("by no more than their size"));
    let elsewhere = Windows::custom(|_| Some(Timestamp(0)..Timestamp(10))).grace(secs(0));
    assert!(refusal(elsewhere).contains("offset 0: its custom window, 0..10, does not contain its time, 50"));
    let nested = Windows::custom(|_| [Timestamp(0)..Timestamp(100), Timestamp(0)..Timestamp(1000)]).grace(secs(0));
    assert!(refusal(nested).contains("two of its custom windows start at 0"));
}

#[test]
fn a_time_before_1970_is_not_combined_into_the_first_window() -> Result<()> {
    let mut rig = Rig::new(|a, _| {
        let all = a.stream().map_timestamp(|_, time, _| Timestamp(*time)).group_by(|_, _| "all".to_owned());
        windows(all.windowed_by(Windows::tumbling(millis(10)).grace(millis(0))).count("counts").updates())
    })?;
    let error = rig.backlog([("k", 5, 1), ("k", -3, 2)]).unwrap_err().to_string();
    assert!(error.contains("its timestamp, -3, has no window"), "{error}");
    Ok(())
}
