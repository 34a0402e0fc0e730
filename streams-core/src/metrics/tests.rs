use super::catalog::{COMMIT_TIME, CONSUMED_RECORDS, LAG};
use super::*;
use crate::time::millis;

#[test]
fn tallies_reach_their_counter_when_published_or_dropped() {
    let metrics = Metrics::default();
    let total = || metrics.snapshot().sum("streams_consumed_records_total", &[("topic", "a")]);
    let tallies = Tallies::new(&metrics);
    let (first, second) = (tallies.open(&CONSUMED_RECORDS, [&"a"]), tallies.open(&CONSUMED_RECORDS, [&"a"]));
    first.add(2);
    second.add(3);
    assert_eq!(total(), Some(0.0));
    tallies.publish();
    first.add(1);
    assert_eq!(total(), Some(5.0));
    drop(tallies);
    assert_eq!(total(), Some(6.0));
}

#[test]
fn gauges_vanish_with_their_board() {
    let (metrics, mut sheet) = (Metrics::default(), Sheet::default());
    let board = metrics.board();
    sheet.put(&LAG, [&"a\"b", &0], 7.0);
    board.post(sheet);
    assert!(metrics.snapshot().to_string().ends_with("streams_lag_offsets{partition=\"0\",topic=\"a\\\"b\"} 7\n"));
    drop(board);
    assert_eq!(metrics.snapshot().to_string(), "");
}

#[test]
fn a_bucket_counts_everything_up_to_its_bound() {
    let metrics = Metrics::default();
    for time in [1, 5, 6, 10_000_000] {
        metrics.series(&COMMIT_TIME, []).observe(millis(time));
    }
    let up_to = |bound| metrics.snapshot().sum("streams_commit_seconds_bucket", &[("le", bound)]);
    assert_eq!(["0.0005", "0.005", "3600", "+Inf"].map(up_to), [0.0, 2.0, 3.0, 4.0].map(Some));
    assert_eq!(metrics.snapshot().sum("streams_commit_seconds_sum", &[]), Some(10_000.012));
}

#[test]
fn only_the_latest_errors_are_kept() {
    let metrics = Metrics::default();
    (0..100).for_each(|number| metrics.note_error(Timestamp(number), number));
    let errors = metrics.recent_errors();
    assert_eq!((errors.len(), &*errors[0].message), (KEPT_ERRORS, "99"));
    assert_eq!(metrics.snapshot().sum("streams_errors_total", &[]), Some(100.0));
}
