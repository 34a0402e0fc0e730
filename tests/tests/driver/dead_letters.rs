//! Bad records and outages.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use streams_core::codec::{Codec, Java};
use streams_core::prelude::*;

/// Values that fail, each in its own way, after every operator has handled them.
const ERROR: i64 = -1;
const PANIC: i64 = -2;
const TOO_LARGE: i64 = -3;
const MID_UPDATE: i64 = -4;
const FLAKY: i64 = 1000;

/// Like a codec that needs a schema registry, which is down for the first two calls.
struct Registry;

static LOOK_UPS: AtomicU32 = AtomicU32::new(0);

impl Codec<i64> for Registry {
    const NAME: &'static str = "registry";

    fn encode(value: &i64, out: &mut Vec<u8>) -> Result<()> {
        Java::encode(value, out)
    }

    fn decode(bytes: &[u8]) -> Result<i64> {
        let value = Java::decode(bytes)?;
        if LOOK_UPS.fetch_add(1, Ordering::Relaxed) < 2 { Err(Error::transient("timed out")) } else { Ok(value) }
    }
}

/// Keeps each key's values, and forwards what a scan of them finds.
#[processor(input = (String, i64), output = (String, String))]
struct History {
    #[store]
    values: KeyValueStore<(String, i64), i64>,
    #[output]
    ticks: Output<String, i64>,
}

impl Processor for History {
    fn init(&mut self, cx: &mut Context<Self>) -> Result<()> {
        cx.schedule(secs(5), Clock::Stream, |history, time, cx| {
            cx.send(history.ticks, format!("tick-{}", cx.partition()), time.0);
            Ok(())
        });
        Ok(())
    }

    fn process(&mut self, Record { key, value, .. }: Record<String, i64>, cx: &mut Context<Self>) -> Result<()> {
        if value % 2 == 0 {
            self.values.delete_range((key.clone(), i64::MIN)..(key.clone(), 5))?;
        }
        self.values.put((key.clone(), value), value)?;
        self.values.update(&(key.clone(), 7), |seen| {
            *seen += 1;
            assert!(value != MID_UPDATE, "half way through an update");
        })?;
        let all = self.values.range((key.clone(), i64::MIN)..=(key.clone(), i64::MAX)).collect::<Result<Vec<_>>>()?;
        cx.forward(key, format!("{all:?}"));
        Ok(())
    }
}

#[topology(application_id = "shop")]
struct App {
    #[topic("numbers")]
    numbers: Input<String, i64>,
    #[topic("registered", value = Registry)]
    registered: Input<String, i64>,
    #[topic("texts")]
    texts: Output<String, String>,
    #[topic("totals")]
    totals: Output<String, i64>,
    outages: Arc<AtomicU32>,
}

impl Topology for App {
    fn build(self) -> Result<()> {
        let numbers = self.numbers.stream();
        let label = |label: &'static str| move |key: &String, _: &i64| format!("{label}-{key}");
        numbers.clone().group_by_key().sum("sums", |n| *n).updates().select_key(label("sum")).to(self.totals);
        numbers
            .clone()
            .group_by_key()
            .every_update()
            .count("counts")
            .updates()
            .select_key(label("count"))
            .to(self.totals);
        numbers.clone().group_by(|key, _| key.to_uppercase()).sum("combined", |n| *n).updates().to(self.totals);
        numbers.clone().apply("history", History::supplier(self.totals)).to(self.texts);
        let outages = self.outages;
        let is_down =
            move || outages.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |left| left.checked_sub(1)).is_ok();
        numbers
            .try_map_values(move |n| match n {
                ERROR => Err("an error".into()),
                PANIC => panic!("a panic"),
                TOO_LARGE => Ok("x".repeat(2 << 20)),
                FLAKY if is_down() => Err(Error::transient("the service is down")),
                n => Ok(n.to_string()),
            })
            .to(self.texts);
        self.registered.stream().to(self.totals);
        Ok(())
    }
}

fn with_dead_letters() -> Config {
    Config::default().set("errors.dead.letter.queue.topic.name", "{application.id}-dead")
}

fn header(letter: &Record<Option<Vec<u8>>, Option<Vec<u8>>>, name: &str) -> String {
    String::from_utf8(letter.headers.get(&format!("__streams.errors.{name}")).unwrap().to_vec()).unwrap()
}

type Keyed<V> = Vec<Record<String, V>>;

/// Both outputs, in order within each key.
fn outputs(driver: &mut TestDriver<App>) -> Result<(Keyed<String>, Keyed<i64>)> {
    let (mut texts, mut totals) = (driver.take_records(App::TEXTS)?, driver.take_records(App::TOTALS)?);
    texts.sort_by(|a, b| a.key.cmp(&b.key));
    totals.sort_by(|a, b| a.key.cmp(&b.key));
    Ok((texts, totals))
}

#[test]
fn a_history_with_bad_records_gives_the_output_of_one_without() -> Result<()> {
    for seed in 0..6 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let (mut clean, mut mixed) = (TestDriver::<App>::new()?, TestDriver::<App>::with(with_dead_letters(), |_| {})?);
        let (mut bad, mut time) = (0, 0);
        for round in 0..12 {
            let mut record = || {
                let value = if rng.u8(..3) == 0 { rng.i64(MID_UPDATE..=ERROR) } else { rng.i64(0..10) };
                time += rng.i64(0..1000);
                let ahead = if value < 0 { 60_000 } else { 0 };
                let mut record = Record::new(format!("k{}", rng.u8(..4)), value, Timestamp(time + ahead));
                record.headers.add("trace", value.to_string());
                record
            };
            let records: Vec<_> = (0..8).map(|_| record()).collect();
            bad += records.iter().filter(|record| record.value < 0).count();
            let send = |driver: &mut TestDriver<App>, least| {
                let mut kept = records.iter().filter(|record| record.value >= least);
                driver.batch(|driver| kept.try_for_each(|record| driver.send_record(App::NUMBERS, record.clone())))
            };
            send(&mut clean, 0)?;
            send(&mut mixed, i64::MIN)?;
            assert_eq!(outputs(&mut mixed)?, outputs(&mut clean)?, "seed {seed}, round {round}");
            if round == 6 {
                mixed.restart()?;
            }
        }
        assert_eq!(mixed.take_dead_letters().len(), bad);
    }
    Ok(())
}

#[test]
fn a_dead_letter_keeps_the_record_and_says_where_and_why() -> Result<()> {
    let mut driver = TestDriver::<App>::with(with_dead_letters(), |_| {})?;
    let mut record = Record::new("k".to_owned(), ERROR, Timestamp(42));
    record.headers.add("trace", "abc");
    driver.send_record(App::NUMBERS, record)?;
    driver.send(App::NUMBERS, "k", PANIC)?;
    driver.send(App::NUMBERS, "k", TOO_LARGE)?;
    driver.send_bytes(App::NUMBERS, Some(b"k"), Some(b"garbage"))?;
    driver.send_at(App::NUMBERS, "k", 1, Timestamp(4_000_000_000_000))?;

    let letters = driver.take_dead_letters();
    let stages: Vec<_> = letters.iter().map(|letter| header(letter, "exception")).collect();
    assert_eq!(stages, ["processing", "panic", "producing", "decoding", "decoding"]);
    let first = &letters[0];
    assert_eq!((first.key.as_deref(), first.value.as_deref()), (Some(&b"k"[..]), Some(&ERROR.to_be_bytes()[..])));
    assert_eq!((first.timestamp, first.headers.get("trace")), (Timestamp(42), Some(&b"abc"[..])));
    assert_eq!(["topic", "offset", "message"].map(|name| header(first, name)), ["numbers", "0", "an error"]);
    assert_eq!((letters[4].timestamp, header(&letters[4], "timestamp")), (driver.now(), "4000000000000".into()));
    assert_eq!(outputs(&mut driver)?, (vec![], vec![]));
    Ok(())
}

#[test]
fn a_dead_letter_that_cannot_be_written_stops_the_application() -> Result<()> {
    let mut driver = TestDriver::<App>::with(with_dead_letters(), |_| {})?;
    let error = driver.send_bytes(App::NUMBERS, Some(b"k"), Some(&vec![0; 2 << 20])).unwrap_err().to_string();
    assert!(error.contains("offset 0: its dead letter failed too (cannot write a record to `shop-dead`"), "{error}");
    Ok(())
}

#[test]
fn only_garbage_is_dead_lettered_while_a_codec_waits_out_an_outage() -> Result<()> {
    let mut driver = TestDriver::<App>::with(with_dead_letters(), |_| {})?;
    driver.send_bytes(App::REGISTERED, Some(b"k"), Some(b"garbage"))?;
    driver.send(App::REGISTERED, "k", 5)?;
    driver.advance(secs(1))?;
    assert_eq!(driver.take(App::TOTALS)?, []);
    driver.advance(secs(1))?;
    assert_eq!(driver.take(App::TOTALS)?, [("k".into(), 5)]);
    assert_eq!(
        Vec::from_iter(driver.take_dead_letters().into_iter().map(|letter| letter.value)),
        [Some("garbage".into())]
    );
    Ok(())
}

#[test]
fn an_outage_is_retried_in_order_and_leaves_no_trace() -> Result<()> {
    for config in [Config::default(), with_dead_letters()] {
        let mut clean = TestDriver::<App>::new()?;
        let mut flaky = TestDriver::<App>::with(config, |app| app.outages = Arc::new(AtomicU32::new(4)))?;
        for driver in [&mut clean, &mut flaky] {
            driver.batch(|driver| [1, FLAKY, 2].into_iter().try_for_each(|n| driver.send(App::NUMBERS, "k", n)))?;
        }
        flaky.advance(secs(10))?;
        assert_eq!(flaky.take(App::TEXTS)?.len(), 2, "the record before it commits meanwhile");
        (0..3).try_for_each(|_| flaky.advance(secs(10)))?;
        assert_eq!(flaky.take(App::TEXTS)?, clean.take(App::TEXTS)?[2..]);
        let last = |driver: &mut TestDriver<App>| driver.take(App::TOTALS).map(std::collections::BTreeMap::from_iter);
        assert_eq!(last(&mut flaky)?, last(&mut clean)?);
        assert_eq!(flaky.take_dead_letters(), []);
    }
    Ok(())
}
