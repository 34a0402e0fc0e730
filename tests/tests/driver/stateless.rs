//! The stateless operators, and what passes through them.

use std::sync::{Arc, Mutex};

use streams_core::prelude::*;

type Seen = Arc<Mutex<Vec<String>>>;

#[topology(application_id = "stateless")]
struct App {
    #[topic("numbers")]
    numbers: Input<String, i64>,
    #[topic("lines")]
    lines: Input<Option<String>, Option<String>>,
    #[topic("small")]
    small: Output<String, i64>,
    #[topic("large")]
    large: Output<i64, String>,
    #[topic("words")]
    words: Output<String, i64>,
    #[topic("routed")]
    routed: Output<String, i64>,
    seen: Seen,
}

impl Topology for App {
    fn build(self) -> Result<()> {
        let (peeked, ended) = (self.seen.clone(), self.seen);
        let numbers = self.numbers.stream().filter(|_, n| *n != 0).filter_not(|key, _| key == "skip");
        let (small, large) = numbers.branch(|_, n| *n < 100);
        small.clone().map_values(|n| n * 2).to(self.small);
        large
            .peek(move |key, _| peeked.lock().unwrap().push(format!("peek {key}")))
            .map(|key, n| (n, key))
            .to(self.large);
        small.clone().to_chosen(self.routed, |_, n| (*n < 0).then(|| "negative".into()));

        let lines = self.lines.stream().flat_map_values(|line| line);
        lines.clone().for_each(move |_, line| ended.lock().unwrap().push(format!("line {line}")));
        lines
            .flat_map(|_, line| line.split(' ').map(|word| ((), word.to_owned())).collect::<Vec<_>>())
            .select_key(|(), word| word.clone())
            .try_map_values(|word| match word.as_str() {
                "fail" => Err("no failing here".into()),
                "panic" => panic!("no panicking here"),
                word => Ok(word.len() as i64),
            })
            .repartition("by-word")
            .merge(small)
            .to(self.words);
        Ok(())
    }
}

#[topology(application_id = "app")]
struct Chooser {
    #[topic("names")]
    names: Input<String, String>,
    #[topic("others")]
    others: Output<String, String>,
}

impl Topology for Chooser {
    fn build(self) -> Result<()> {
        self.names.stream().to_chosen(self.others, |_, name| Some(name.clone()));
        Ok(())
    }
}

#[test]
fn a_topic_that_is_named_like_an_internal_one_is_output_all_the_same() -> Result<()> {
    let mut driver = TestDriver::<Chooser>::new()?;
    for name in ["app-x-changelog", "app-x-control", "x-changelog"] {
        driver.send(Chooser::NAMES, "k", name)?;
        assert_eq!(driver.take_chosen(Chooser::OTHERS, name)?.len(), 1, "{name}");
    }
    assert_eq!(driver.take_chosen(Chooser::OTHERS, "app-group-control")?.len(), 0);
    Ok(())
}

fn driver() -> Result<(TestDriver<App>, Seen)> {
    let seen = Seen::default();
    Ok((TestDriver::with(Config::default(), |app: &mut App| app.seen = seen.clone())?, seen))
}

#[test]
fn filters_branches_and_maps() -> Result<()> {
    let (mut driver, seen) = driver()?;
    for (key, n) in [("a", 1), ("b", 0), ("skip", 5), ("c", 500), ("d", -7)] {
        driver.send(App::NUMBERS, key, n)?;
    }
    assert_eq!(driver.take(App::SMALL)?, [("a".into(), 2), ("d".into(), -14)]);
    assert_eq!(driver.take(App::LARGE)?, [(500, "c".into())]);
    assert_eq!(*seen.lock().unwrap(), ["peek c"]);
    assert_eq!(driver.take(App::ROUTED)?, [("a".into(), 1)]);
    assert_eq!(driver.take_chosen(App::ROUTED, "negative")?, [Record::new("d".into(), -7, driver.now())]);
    assert_eq!(driver.take(App::SMALL)?, []);
    Ok(())
}

#[test]
fn flat_maps_repartitions_and_merges() -> Result<()> {
    let (mut driver, seen) = driver()?;
    driver.send(App::LINES, None, "to be".to_owned())?;
    driver.send(App::LINES, None, None)?;
    driver.send(App::NUMBERS, "n", 9)?;
    let mut words = driver.take(App::WORDS)?;
    words.sort();
    assert_eq!(words, [("be".into(), 2), ("n".into(), 9), ("to".into(), 2)]);
    assert_eq!(*seen.lock().unwrap(), ["line to be"]);
    Ok(())
}

#[test]
fn timestamps_and_headers_cross_a_repartition() -> Result<()> {
    let (mut driver, _) = driver()?;
    let mut record = Record::new(None, Some("word".to_owned()), Timestamp(1234));
    record.headers.add("trace", "abc");
    driver.send_record(App::LINES, record.clone())?;
    assert_eq!(driver.take_records(App::WORDS)?, [record.map(|_, _| ("word".to_owned(), 4))]);
    Ok(())
}

#[test]
fn an_error_or_a_panic_names_its_record_and_leaves_no_output() -> Result<()> {
    for (word, cause) in [("fail", "no failing here"), ("panic", "panicked: no panicking here")] {
        let (mut driver, _) = driver()?;
        let error = driver.send(App::LINES, None, format!("fine {word}")).unwrap_err();
        assert_eq!(error.to_string(), format!("bad record at topic `lines`, partition 0, offset 0: {cause}"));
        assert_eq!(driver.take(App::WORDS)?, []);
    }
    Ok(())
}

#[test]
fn records_before_an_unreadable_one_are_committed() -> Result<()> {
    let (mut driver, _) = driver()?;
    let sent = driver.batch(|driver| {
        driver.send(App::NUMBERS, "a", 1)?;
        driver.send_bytes(App::NUMBERS, Some(b"a"), None)?;
        driver.send(App::NUMBERS, "a", 2)
    });
    let error = sent.unwrap_err().to_string();
    assert!(
        error.ends_with("offset 1: cannot decode the value as i64: it is null, but its type is not an `Option`"),
        "{error}"
    );
    assert_eq!(driver.take(App::SMALL)?, [("a".into(), 2)]);
    Ok(())
}

#[test]
fn a_record_that_is_too_large_to_write_is_a_bad_record() -> Result<()> {
    let (mut driver, _) = driver()?;
    let error = driver.send(App::NUMBERS, "k".repeat(2 << 20), 500).unwrap_err().to_string();
    assert!(
        error.starts_with("bad record at topic `numbers`") && error.contains("cannot write a record to `large`"),
        "{error}"
    );
    Ok(())
}
