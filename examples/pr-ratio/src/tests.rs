use streams_core::prelude::*;

use crate::App;

/// The (open, closed) counts published for JSON values at these milliseconds.
fn counts<'a>(events: impl IntoIterator<Item = (i64, &'a str)>) -> Result<Vec<(u64, u64)>> {
    let mut driver = TestDriver::<App>::new()?;
    for (time, json) in events {
        let event: Option<crate::GitHubEvent> = serde_json::from_str(json)?;
        driver.send_at(App::PULL_REQUESTS, None, event, Timestamp(time))?;
    }
    let published = driver.take(App::RATIOS)?;
    assert!(published.iter().all(|(key, _)| key == "pr"));
    Ok(published.into_iter().map(|(_, counter)| (counter.open, counter.closed)).collect())
}

#[test]
fn counts_open_and_closed_and_skips_an_absent_state() -> Result<()> {
    let events = [(1000, r#"{"data":{"state":"open"}}"#), (3000, r#"{"data":{"state":"closed"}}"#), (5000, "{}")];
    assert_eq!(counts(events)?, [(1, 0), (1, 1), (1, 1)]);
    Ok(())
}

#[test]
fn publishes_only_on_a_new_second_and_never_an_empty_store() -> Result<()> {
    let events = [(1000, r#"{"state":null}"#), (2000, r#"{"state":"OPEN"}"#), (2500, r#"{"state":"merged"}"#)];
    assert_eq!(counts(events)?, [(1, 0)]);
    Ok(())
}

#[test]
fn a_milestones_state_is_not_the_pull_requests() -> Result<()> {
    assert_eq!(counts([(1000, r#"{"milestone":{"state":"open","number":7},"state":"closed"}"#)])?, [(0, 1)]);
    Ok(())
}

#[test]
fn data_comes_before_pull_request_and_both_before_the_value() -> Result<()> {
    let both = r#"{"state":"closed","pull_request":{"state":"closed"},"data":{"state":"open"}}"#;
    let webhook = r#"{"state":"closed","data":null,"pull_request":{"state":"open"}}"#;
    assert_eq!(counts([(1000, both), (2000, webhook)])?, [(1, 0), (2, 0)]);
    Ok(())
}

#[test]
fn a_null_value_is_not_counted() -> Result<()> {
    assert_eq!(counts([(1000, "null"), (2000, r#"{"state":"open"}"#)])?, [(1, 0)]);
    Ok(())
}

#[test]
fn the_count_survives_a_restart() -> Result<()> {
    let mut driver = TestDriver::<App>::new()?;
    for _ in 0..2 {
        driver.send_bytes(App::PULL_REQUESTS, None, Some(br#"{"state":"open"}"#))?;
        driver.restart()?;
        driver.advance(secs(1))?;
    }
    assert_eq!(driver.take(App::RATIOS)?.last().map(|(_, counter)| counter.open), Some(2));
    Ok(())
}

#[test]
fn counts_real_pull_requests() -> Result<()> {
    let counts = counts((1000..).step_by(1000).zip(include_str!("../pull-requests.jsonl").lines()))?;
    assert_eq!((counts.len(), counts.last()), (46, Some(&(29, 17))));
    Ok(())
}

#[test]
fn counts_a_real_webhook() -> Result<()> {
    assert_eq!(counts([(1000, include_str!("../webhook.jsonl"))])?, [(1, 0)]);
    Ok(())
}
