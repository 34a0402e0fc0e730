//! Kafka Connect's JSON, and Debezium's changes.

use std::sync::atomic::{AtomicU32, Ordering};

use streams_core::codec::{Change, Codec, Connect};
use streams_core::prelude::*;

#[message(connect)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Id {
    id: i64,
}

#[message(connect)]
#[derive(Clone, Debug, PartialEq)]
struct Customer {
    first_name: Option<String>,
    city: Option<String>,
}

#[topology(application_id = "cities")]
struct Cities {
    #[topic("customers")]
    customers: Input<Id, Option<Change<Customer>>>,
    #[topic("rows")]
    rows: Input<Id, Option<Customer>>,
    #[topic("counts")]
    counts: Output<String, i64>,
    #[topic("copies")]
    copies: Output<Id, Option<Customer>>,
}

impl Topology for Cities {
    fn build(self) -> Result<()> {
        let city = |_: &Id, customer: &Customer| customer.city.clone().unwrap_or_default();
        self.customers.stream().replicate("customers").group_by(city).count("of-changes").updates().to(self.counts);
        self.rows.table().group_by(city).count("of-rows").updates().to(self.counts);
        self.rows.table().to_stream().to(self.copies);
        Ok(())
    }
}

fn enveloped(version: usize, payload: &str) -> String {
    format!(r#"{{"schema":{{"type":"struct","version":{version}}},"payload":{payload}}}"#)
}

fn change(op: &str, before: &str, after: &str) -> String {
    format!(r#"{{"before":{before},"after":{after},"source":{{"db":"shop"}},"op":"{op}","ts_ms":1}}"#)
}

fn counts(driver: &mut TestDriver<Cities>) -> Result<String> {
    let mut counts = driver.take(Cities::COUNTS)?;
    counts.sort();
    Ok(counts.iter().map(|(city, count)| format!("{city}={count} ")).collect())
}

#[test]
fn changes_make_a_table_deletes_included() -> Result<()> {
    let mut driver = TestDriver::<Cities>::new()?;
    let (oslo, rome) = (r#"{"id":1,"city":"Oslo"}"#, r#"{"id":1,"city":"Rome"}"#);
    let steps = [
        (Some(change("r", "null", oslo)), "Oslo=1 "),
        (Some(enveloped(1, &change("u", "null", rome))), "Oslo=0 Rome=1 "),
        // By default only the key is in `before`.
        (Some(change("d", r#"{"id":1}"#, "null")), "Rome=0 "),
        (None, ""),
        (Some(change("c", "null", oslo)), "Oslo=1 "),
        (Some(enveloped(1, "null")), "Oslo=0 "),
    ];
    for (version, (value, expected)) in steps.into_iter().enumerate() {
        let key = enveloped(version, r#"{"id":1}"#);
        driver.send_bytes(Cities::CUSTOMERS, Some(key.as_bytes()), value.as_ref().map(String::as_bytes))?;
        assert_eq!(counts(&mut driver)?, expected, "{value:?}");
    }
    Ok(())
}

#[test]
fn the_placeholder_of_an_unavailable_column_never_becomes_its_value() -> Result<()> {
    let update = |city: &str| -> Result<String> {
        let (mut driver, value) =
            (TestDriver::<Cities>::new()?, change("u", "null", &format!(r#"{{"city":"{city}"}}"#)));
        driver.send_bytes(Cities::CUSTOMERS, Some(br#"{"id":1}"#), Some(value.as_bytes()))?;
        counts(&mut driver)
    };
    for placeholder in ["__debezium_unavailable_value", "X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ=="] {
        assert!(update(placeholder).unwrap_err().to_string().contains("REPLICA IDENTITY FULL"));
    }
    assert_eq!(update("on __debezium_unavailable_value")?, "on __debezium_unavailable_value=1 ");
    Ok(())
}

#[test]
fn a_key_whose_schema_changes_stays_one_row() -> Result<()> {
    let mut driver = TestDriver::<Cities>::new()?;
    for version in 0..12 {
        let key = enveloped(version, r#"{"id":1}"#);
        driver.send_bytes(Cities::ROWS, Some(key.as_bytes()), Some(br#"{"city":"Oslo"}"#))?;
    }
    assert!(driver.take(Cities::COUNTS)?.iter().all(|(_, count)| *count == 1));
    driver.send_bytes(Cities::ROWS, Some(br#"{"id":1}"#), None)?;
    assert_eq!((&*counts(&mut driver)?, driver.take(Cities::COPIES)?.len()), ("Oslo=0 ", 13));
    Ok(())
}

#[test]
fn a_mismatch_is_an_error_and_never_a_row_of_nulls() {
    fn refuses<T: std::fmt::Debug>(json: &str, expected: &str)
    where
        Connect: Codec<T>,
    {
        for json in [json, &enveloped(1, json)] {
            let error = Connect::decode(json.as_bytes()).unwrap_err().to_string();
            assert!(error.contains(expected), "{json}: {error}");
        }
    }
    refuses::<Customer>(r#"{"total":1}"#, "none of the fields of `Customer`");
    refuses::<Customer>("{}", "none of the fields");
    refuses::<Customer>(r#"{"schema":{"type":"struct"},"payload":{"city":"Oslo"},"more":1}"#, "none of the fields");
    refuses::<Customer>(r#"{"city":"Oslo","FirstName":"A"}"#, "it has `FirstName` where `Customer` has `first_name`");
    refuses::<Customer>(r#"{"city":7}"#, "expected a string");
    refuses::<Customer>("[null,null]", "expected struct Customer");
    refuses::<Customer>("null", "expected struct Customer");
    refuses::<Customer>(&change("c", "null", r#"{"city":"Oslo"}"#), "read it as `Change<Customer>`");
    refuses::<Change<Customer>>(r#"{"city":"Oslo"}"#, "none of the fields of `Change`");
    refuses::<Change<Customer>>(&change("c", "null", r#"{"total":1}"#), "none of the fields");
    refuses::<Change<Customer>>(&change("u", "null", "null"), "has no `after`");
    refuses::<Change<Customer>>(&change("t", "null", "null"), "truncates");
    refuses::<Change<Customer>>(&change("m", "null", "null"), "`m`");
}

#[test]
fn a_time_in_another_unit_is_no_timestamp() {
    #[message(connect)]
    #[derive(Debug, PartialEq)]
    struct Times {
        at: Option<Timestamp>,
        raw: i64,
    }

    let decode = |column: &str, name: &str| -> Result<Change<Times>> {
        let column = format!(r#"{{"type":"int64","name":"io.debezium.time.{name}","field":"{column}"}}"#);
        let schema =
            format!(r#"{{"type":"struct","fields":[{{"type":"struct","field":"after","fields":[{column}]}}]}}"#);
        let payload = change("c", "null", r#"{"at":1,"raw":2}"#);
        Connect::decode(format!(r#"{{"schema":{schema},"payload":{payload}}}"#).as_bytes())
    };
    let row = Change::Created(Times { at: Some(Timestamp(1)), raw: 2 });
    for (name, unit) in [("MicroTimestamp", "micros"), ("NanoTimestamp", "nanos"), ("Date", "days")] {
        assert!(decode("at", name).unwrap_err().to_string().contains(&format!("its `at` is in {unit}")));
        assert_eq!(decode("raw", name).unwrap(), row);
    }
    assert_eq!(decode("at", "Timestamp").unwrap(), row);
}

#[test]
fn columns_named_schema_and_payload_are_no_envelope() -> Result<()> {
    #[message(connect)]
    struct Outgoing {
        schema: String,
        payload: String,
    }

    let Outgoing { schema, payload } = Connect::decode(br#"{"schema":"public","payload":"text"}"#)?;
    assert_eq!((&*schema, &*payload), ("public", "text"));
    Ok(())
}

#[test]
fn fuzz_connect() {
    let bare = change("u", "null", r#"{"first_name":"A","city":null}"#);
    streams_fuzz::bytes(&[enveloped(1, &bare), bare], |input| {
        if let Ok::<Change<Customer>, _>(change) = Connect::decode(input) {
            let mut written = Vec::new();
            Connect::encode(&change, &mut written).unwrap();
            assert_eq!(Connect::decode(&written).ok(), Some(change));
        }
    });
}

#[test]
fn a_global_table_loses_no_row_to_its_codecs_outage() -> Result<()> {
    struct Flaky;

    static CALLS: AtomicU32 = AtomicU32::new(0);

    impl Codec<String> for Flaky {
        const NAME: &'static str = "flaky";

        fn encode(text: &String, out: &mut Vec<u8>) -> Result<()> {
            Connect::encode(text, out)
        }

        fn decode(bytes: &[u8]) -> Result<String> {
            if CALLS.fetch_add(1, Ordering::Relaxed) == 0 {
                Err(Error::transient("down"))
            } else {
                Connect::decode(bytes)
            }
        }
    }

    #[topology(application_id = "look-up")]
    struct LookUp {
        #[topic("names", value = Flaky)]
        names: Input<String, Option<String>>,
        #[topic("in")]
        input: Input<String, String>,
        #[topic("out")]
        output: Output<String, String>,
    }

    impl Topology for LookUp {
        fn build(self) -> Result<()> {
            let names = self.names.global_table();
            self.input.stream().join_global(&names, |key, _| key.clone(), |_, name| name.clone()).to(self.output);
            Ok(())
        }
    }

    let mut driver = TestDriver::<LookUp>::new()?;
    driver.send(LookUp::NAMES, "a", "first".to_owned())?;
    driver.advance(secs(2))?;
    driver.send(LookUp::INPUT, "a", "")?;
    assert_eq!(driver.take(LookUp::OUTPUT)?, [("a".into(), "first".into())]);
    Ok(())
}
