//! Sources in a typed topology.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use streams_core::prelude::*;

type Log = Arc<Mutex<Vec<String>>>;

/// Gives each word once it has failed as often as the word has `!`s, or panicked for a `?`.
#[source(output = (String, i64))]
struct Words {
    #[setting]
    words: VecDeque<String>,
    #[setting(default = 0)]
    time: i64,
    #[setting(default = 0)]
    outages: u8,
    #[param]
    log: Log,
}

impl Source for Words {
    async fn init(&mut self, identity: &Identity) -> Result<()> {
        self.log.lock().unwrap().push(format!("init {} {}", identity.id, identity.name));
        let Some(left) = self.outages.checked_sub(1) else { return Ok(()) };
        self.outages = left;
        Err(Error::transient("not yet"))
    }

    async fn next(&mut self) -> Result<Option<Vec<Record<String, i64>>>> {
        let Some(word) = self.words.front_mut() else { return Ok(None) };
        match word.pop() {
            Some('!') => return Err("a passing fault".into()),
            Some('?') => panic!("a passing panic"),
            letter => word.extend(letter),
        }
        Ok(Some(vec![Record::new(word.clone(), 1, Timestamp(self.time))]))
    }

    async fn acknowledge(&mut self) -> Result<()> {
        self.log.lock().unwrap().extend(self.words.pop_front());
        Ok(())
    }

    async fn close(&mut self) {
        self.log.lock().unwrap().push("close".into());
    }
}

#[topology(application_id = "words")]
struct App {
    #[topic("words")]
    words: Input<String, i64>,
    #[topic("counts")]
    counts: Output<String, i64>,
    log: Log,
}

impl Topology for App {
    fn build(self) -> Result<()> {
        let words = self.words.fed_by("feed", Words::supplier(self.log));
        words.stream().group_by_key().count("counts").updates().to(self.counts);
        Ok(())
    }
}

fn start(config: Config) -> Result<(TestDriver<App>, Log)> {
    let log = Log::default();
    Ok((TestDriver::with(config, |app: &mut App| app.log = log.clone())?, log))
}

#[test]
fn errors_and_panics_restart_it_and_nothing_is_lost() -> Result<()> {
    let (mut driver, log) = start(Config::default().set("feed.words", "a,b!?,a").set("feed.outages", 1))?;
    driver.run_sources()?;
    assert_eq!(driver.take(App::COUNTS)?, [("a".into(), 1), ("b".into(), 1), ("a".into(), 2)]);
    let life = log.lock().unwrap().join(", ").replace("init feed Words", "init");
    assert_eq!(life, "init, close, init, a, close, init, close, init, b, a, close");
    assert_eq!((driver.counter("feed.messages"), driver.counter("feed.restarts")), (Some(3), Some(3)));
    Ok(())
}

#[test]
fn a_record_that_cannot_be_written_stops_it_and_is_not_acknowledged() -> Result<()> {
    let (mut driver, log) = start(Config::default().set("feed.words", "a").set("feed.time", -5))?;
    assert_eq!(driver.run_sources().unwrap_err().to_string(), "source `feed`: a record's timestamp, -5, is negative");
    assert_eq!(*log.lock().unwrap(), ["init feed Words", "close"]);
    Ok(())
}

#[test]
fn its_settings_are_checked_before_anything_starts() {
    let error = start(Config::default().set("feed.time", "noon")).err().unwrap().to_string();
    assert!(error.contains("`feed.words` is missing") && error.contains("`feed.time`: expected a whole"), "{error}");
    let error = start(Config::default().set("feed.words", "a").set("topic.words", "a,b")).err().unwrap().to_string();
    assert_eq!(error, "the source `feed` needs one topic to write, not a list or a pattern");
}
