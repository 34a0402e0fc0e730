//! The Connect codecs read what Kafka's `JsonConverter` writes, and it reads what they write.

use std::collections::BTreeMap;
use std::process::Command;

use serde_json::Value;
use streams_core::codec::{Change, Codec, Connect, ConnectEnvelope};
use streams_core::prelude::*;
use streams_tests::{kafka_script, succeed};

#[message(connect)]
#[derive(Clone, Debug, PartialEq)]
struct Id {
    id: i64,
}

#[message(connect, envelope)]
#[derive(Clone, Debug, PartialEq)]
struct Customer {
    name: String,
    note: Option<String>,
    total: f64,
    joined: Timestamp,
    tags: Vec<i16>,
    flags: BTreeMap<String, bool>,
}

#[topology(application_id = "copy")]
struct Copy {
    #[topic("in")]
    input: Input<Id, Option<Customer>>,
    #[topic("out")]
    output: Output<Id, Option<Customer>>,
}

impl Topology for Copy {
    fn build(self) -> Result<()> {
        self.input.stream().to(self.output);
        Ok(())
    }
}

fn line<C: Codec<T>, T>(value: &T) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    C::encode(value, &mut bytes)?;
    Ok([bytes, b"\n".into()].concat())
}

#[test]
fn connects_json_agrees_with_json_converter() -> Result<()> {
    let customer = Customer {
        name: "Å \"1\"".into(),
        note: None,
        total: 2.5,
        joined: Timestamp(1000),
        tags: vec![-1],
        flags: [("a".into(), true)].into(),
    };
    let ours =
        [line::<Connect, _>(&customer)?, line::<ConnectEnvelope, _>(&customer)?, line::<ConnectEnvelope, i64>(&7)?];
    let file = tempfile::NamedTempFile::new()?;
    std::fs::write(&file, ours.concat())?;
    let mut java = Command::new("java");
    java.args(["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", succeed(kafka_script().arg("classpath")).trim()]);
    let printed = succeed(
        java.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/differential/connect/Convert.java")).arg(file.path()),
    );
    let lines: Vec<_> = printed.lines().map(str::as_bytes).collect();

    let mut driver = TestDriver::<Copy>::new()?;
    let (theirs, read_back) = lines.as_chunks();
    assert_eq!((theirs.len(), read_back.len()), (2, ours.len()));
    for [key, text, row, null, created, deleted] in theirs {
        driver.send_bytes(Copy::INPUT, Some(key), Some(row))?;
        driver.send_bytes(Copy::INPUT, Some(key), Some(null))?;
        assert_eq!(driver.take(Copy::OUTPUT)?, [(Id { id: 7 }, Some(customer.clone())), (Id { id: 7 }, None)]);
        assert_eq!(Connect::decode(text).ok(), Some("text".to_owned()));
        assert_eq!(Connect::decode(created).ok(), Some(Change::Created(customer.clone())));
        assert_eq!(Connect::decode(deleted).ok(), Some(Change::<Customer>::Deleted));
    }
    let row = serde_json::to_value(&customer)?;
    for (line, expected) in read_back.iter().zip([("none", row.clone()), ("STRUCT", row), ("INT64", 7.into())]) {
        let (kind, json) = str::from_utf8(line)?.split_once(' ').unwrap();
        assert_eq!((kind, serde_json::from_str::<Value>(json)?), expected);
    }
    Ok(())
}
