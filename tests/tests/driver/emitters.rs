//! Emitters, on virtual time.

use std::sync::{Arc, Mutex};

use streams_core::prelude::*;
use tokio::time::sleep;

#[derive(Clone, Copy)]
enum Failure {
    Error,
    Panic,
    Hang,
}

#[derive(Default)]
struct Outside {
    is_down: bool,
    /// What the next tries of the value `b` meet.
    failures: Vec<Failure>,
    written: Vec<String>,
    offsets: Vec<Option<i64>>,
    largest_batch: usize,
    opened: Vec<Identity>,
    closed: usize,
}

type Shared = Arc<Mutex<Outside>>;

/// Writes each value
/// somewhere.
///
/// This is no part of its description.
#[emitter(input = (String, String), version = "1.2")]
struct Write {
    #[param]
    outside: Shared,
    #[setting(name = "pause.ms", default = 0)]
    pause: u64,
    /// For each record of a batch, before any is finished.
    #[setting(name = "upfront.ms", default = 0)]
    upfront: u64,
}

impl Emitter for Write {
    async fn init(&mut self, identity: &Identity) -> Result<()> {
        self.outside.lock().unwrap().opened.push(identity.clone());
        Ok(())
    }

    async fn emit(&mut self, batch: &Batch<String, String>) -> Result<()> {
        if self.upfront > 0 {
            sleep(millis(self.upfront * batch.len() as u64)).await;
        }
        for (index, record) in batch.one_by_one().enumerate() {
            sleep(millis(self.pause)).await;
            let failure = {
                let mut outside = self.outside.lock().unwrap();
                outside.largest_batch = outside.largest_batch.max(batch.len());
                let planned = (record.value == "b").then(|| outside.failures.pop()).flatten();
                planned.or(outside.is_down.then_some(Failure::Error))
            };
            match failure {
                Some(Failure::Error) => return Err("connection reset".into()),
                Some(Failure::Panic) => panic!("a bug"),
                Some(Failure::Hang) => std::future::pending().await,
                None => {}
            }
            let mut outside = self.outside.lock().unwrap();
            outside.written.push(record.value.clone());
            outside.offsets.push(batch.origin(index).map(|origin| origin.offset));
        }
        Ok(())
    }

    async fn close(&mut self) {
        sleep(millis(5)).await;
        self.outside.lock().unwrap().closed += 1;
    }
}

#[topology(application_id = "emitters")]
struct App {
    #[topic("in")]
    input: Input<String, String>,
    /// Whether to emit each key's count, which appears only as a commit begins.
    #[setting(default = false)]
    counts: bool,
    #[metric]
    taken: Counter,
    outside: Shared,
}

impl Topology for App {
    fn build(self) -> Result<()> {
        let mut records = self.input.stream().peek(move |_, _| self.taken.increment());
        if self.counts {
            records = records.group_by_key().count("counts").updates().map_values(|count| count.to_string());
        }
        records.clone().apply("write", Write::supplier(self.outside));
        records
            .try_map_values(|value| if value == "bad" { Err("refused".into()) } else { Ok(()) })
            .for_each(|_, ()| {});
        Ok(())
    }
}

fn start(config: Config) -> Result<(TestDriver<App>, Shared)> {
    let outside = Shared::default();
    Ok((TestDriver::with(config, |app: &mut App| app.outside = outside.clone())?, outside))
}

fn send_all(driver: &mut TestDriver<App>, values: impl IntoIterator<Item = impl ToString>) -> Result<()> {
    driver.batch(|driver| values.into_iter().try_for_each(|value| driver.send(App::INPUT, "key", value.to_string())))
}

fn committed(driver: &TestDriver<App>) -> f64 {
    driver.metric("streams_committed_offset", &[("topic", "in")]).unwrap()
}

#[test]
fn each_task_initialises_its_own_and_closes_it() -> Result<()> {
    let (driver, outside) = start(Config::default())?;
    let mut opened = outside.lock().unwrap().opened.clone();
    opened.sort_by_key(|identity| identity.partition);
    assert_eq!(Vec::from_iter(opened.iter().map(|identity| identity.partition)), [0, 1, 2]);
    let Identity { id, name, version, description, .. } = &opened[0];
    assert_eq!([id, *name, *version, *description], ["write", "Write", "1.2", "Writes each value somewhere."]);
    drop(driver);
    assert_eq!(outside.lock().unwrap().closed, 3);
    Ok(())
}

#[test]
fn a_failing_emitter_restarts_and_is_given_what_it_had_not_finished() -> Result<()> {
    for failure in [Failure::Error, Failure::Panic, Failure::Hang] {
        let (mut driver, outside) = start(Config::default().set("write.emit.timeout.ms", 500))?;
        outside.lock().unwrap().failures = vec![failure; 2];
        send_all(&mut driver, ["a", "b", "c"])?;
        let outside = outside.lock().unwrap();
        assert_eq!(outside.written, ["a", "b", "c"]);
        assert_eq!(outside.offsets, [Some(0), Some(1), Some(2)]);
        assert_eq!((outside.opened.len(), outside.closed), (5, 2));
        assert_eq!([driver.counter("write.messages"), driver.counter("write.restarts")], [Some(3), Some(2)]);
    }
    Ok(())
}

#[test]
fn while_it_is_down_nothing_commits_and_little_is_read() -> Result<()> {
    let (mut driver, outside) = start(Config::default().set("write.emit.batch.size", 50))?;
    outside.lock().unwrap().is_down = true;
    send_all(&mut driver, 0..1000)?;
    driver.advance(secs(300))?;
    assert!(driver.counter("taken") <= Some(100), "{:?}", driver.counter("taken"));
    assert_eq!((committed(&driver), driver.metric("streams_recoveries_total", &[])), (0.0, Some(1.0)));
    // The pause grows to five seconds.
    assert!((60..70).contains(&driver.counter("write.restarts").unwrap()), "{:?}", driver.counter("write.restarts"));

    outside.lock().unwrap().is_down = false;
    driver.advance(secs(10))?;
    let outside = outside.lock().unwrap();
    assert!(outside.written.ends_with(&Vec::from_iter((0..1000).map(|number| number.to_string()))));
    assert!(outside.written.len() <= 1050, "only the batch in hand is written twice");
    assert_eq!((committed(&driver), outside.largest_batch), (1000.0, 50));
    Ok(())
}

#[test]
fn a_restart_during_an_outage_loses_nothing() -> Result<()> {
    let (mut driver, outside) = start(Config::default())?;
    driver.send(App::INPUT, "key", "a")?;
    outside.lock().unwrap().is_down = true;
    driver.send(App::INPUT, "key", "c")?;
    outside.lock().unwrap().is_down = false;
    driver.restart()?;
    drop(driver);
    let outside = outside.lock().unwrap();
    assert_eq!(outside.written, ["a", "c"]);
    assert_eq!(outside.opened.len(), outside.closed);
    Ok(())
}

#[test]
fn a_commit_waits_for_what_its_own_flush_gives_the_emitter() -> Result<()> {
    let (mut driver, outside) = start(Config::default().set("counts", true).set("write.pause.ms", 30))?;
    send_all(&mut driver, ["x", "y", "z"])?;
    assert_eq!((outside.lock().unwrap().written.clone(), committed(&driver)), (vec!["3".to_owned()], 3.0));
    assert_eq!(outside.lock().unwrap().offsets, [None]);
    Ok(())
}

#[test]
fn an_emitter_too_slow_for_its_backlog_still_gets_through_it() -> Result<()> {
    let (mut driver, outside) = start(Config::default().set("write.pause.ms", 100))?;
    send_all(&mut driver, 0..300)?;
    driver.advance(secs(60))?;
    assert!(outside.lock().unwrap().written.ends_with(&Vec::from_iter((0..300).map(|number| number.to_string()))));
    assert_eq!((committed(&driver), driver.metric("streams_recoveries_total", &[])), (300.0, Some(1.0)));
    Ok(())
}

#[test]
fn a_batch_that_can_never_finish_in_time_is_repeated_in_smaller_ones() -> Result<()> {
    let (mut driver, outside) = start(Config::default().set("write.upfront.ms", 100))?;
    send_all(&mut driver, 0..400)?;
    driver.advance(secs(300))?;
    assert!(outside.lock().unwrap().written.ends_with(&Vec::from_iter((0..400).map(|number| number.to_string()))));
    assert_eq!(committed(&driver), 400.0);
    Ok(())
}

#[test]
fn a_dead_letter_is_not_emitted() -> Result<()> {
    let (mut driver, outside) = start(Config::default().set("errors.dead.letter.queue.topic.name", "dead"))?;
    send_all(&mut driver, ["a", "c", "bad", "d", "bad", "bad", "e"])?;
    assert_eq!(outside.lock().unwrap().written, ["a", "c", "d", "e"]);
    assert_eq!(driver.take_dead_letters().len(), 3);
    Ok(())
}

#[test]
fn all_bad_settings_are_reported_before_anything_starts() {
    let outside = Shared::default();
    let config = Config::default().set("write.pause.ms", "soon").set("write.emit.batch.size", 0);
    let error = TestDriver::with(config, |app: &mut App| app.outside = outside.clone()).err().unwrap().to_string();
    assert!(error.contains("`write.pause.ms`") && error.contains("`write.emit.batch.size`"), "{error}");
    assert!(outside.lock().unwrap().opened.is_empty());
}
