//! Messages, named codecs, and annotated structs from another crate.

use streams_core::codec::Codec;
use streams_core::prelude::*;
use streams_test_components::generic::{FirstTwo, Labelled, Last};
use streams_test_components::shadowed::{Sales, Supplier};

#[test]
fn generic_structs_work_from_a_crate_that_renames_the_dependency() -> Result<()> {
    let mut driver = TestDriver::<FirstTwo<i64>>::new()?;
    for value in [1, 2, 3] {
        driver.send(FirstTwo::VALUES, "key", value)?;
    }
    let labelled = [1, 2].map(|value| ("key".into(), Some(Labelled { label: "first".into(), value })));
    assert_eq!(driver.take(FirstTwo::LABELLED)?, labelled);
    assert_eq!(driver.get::<Last<String, i64>>("key")?, Some(2));
    Ok(())
}

#[test]
fn shadowed_names_do_not_disturb_generated_code() -> Result<()> {
    let mut driver = TestDriver::<Sales>::new()?;
    driver.send(Sales::FIELDS, 7, 1000)?;
    // The arguments 1 to 8, the default -100, and the first two arguments again; all doubled.
    assert_eq!(driver.take(Sales::OUT)?, [(7, Supplier { total: (1000 + 36 - 100 + 3) * 2 })]);
    Ok(())
}

#[message(json)]
#[derive(Clone, Debug, PartialEq)]
#[serde(tag = "type", rename_all = "lowercase")]
enum Change<T> {
    Set {
        #[serde(rename = "to")]
        value: T,
        #[serde(default)]
        forced: bool,
    },
    Clear,
}

type MaybeNumber = Option<i64>;
type Bytes = Option<Vec<u8>>;

/// Loses a key's case and a number's sign, which shows where it was used.
struct Lossy;

impl Codec<String> for Lossy {
    const NAME: &'static str = "lowercase";

    fn encode(text: &String, out: &mut Vec<u8>) -> Result<()> {
        Json::encode(&text.to_lowercase(), out)
    }

    fn decode(bytes: &[u8]) -> Result<String> {
        Json::decode(bytes)
    }
}

impl Codec<Option<i64>> for Lossy {
    const NAME: &'static str = "magnitude";

    fn encode(number: &Option<i64>, out: &mut Vec<u8>) -> Result<()> {
        Json::encode(&number.map(i64::abs), out)
    }

    fn decode(bytes: &[u8]) -> Result<Option<i64>> {
        Json::decode(bytes)
    }
}

#[state_store(name = "numbers", in_memory, key = Lossy, value = Lossy)]
struct Numbers(KeyValueStore<String, Option<i64>>);

#[processor(input = (String, Option<i64>), output = (String, ()))]
struct Remember {
    #[store]
    numbers: Numbers,
}

impl Processor for Remember {
    fn process(&mut self, record: Record<String, Option<i64>>, _: &mut Context<Self>) -> Result<()> {
        self.numbers.put(record.key, record.value)
    }
}

/// Copies each typed input to a topic that is also declared as bytes.
#[topology(application_id = "codecs")]
struct Codecs {
    #[topic("changes")]
    changes: Input<String, Change<u8>>,
    #[topic("numbers", value = Json)]
    numbers: Input<String, Option<i64>>,
    #[topic("aliased", value = Json)]
    aliased: Input<String, MaybeNumber>,
    #[topic("{application.id}.out")]
    changes_out: Output<String, Change<u8>>,
    #[topic("{application.id}.out", key = Json, value = Json)]
    numbers_out: Output<String, Option<i64>>,
    #[topic("{application.id}.out", value = Json)]
    aliased_out: Output<String, MaybeNumber>,
    #[topic("codecs.out")]
    _bytes: Output<String, Bytes>,
}

impl Topology for Codecs {
    fn build(self) -> Result<()> {
        self.changes.stream().to(self.changes_out);
        self.aliased.stream().to(self.aliased_out);
        let numbers = self.numbers.stream();
        numbers.clone().apply("remember", Remember::supplier()).for_each(|_, ()| {});
        numbers.to(self.numbers_out);
        Ok(())
    }
}

fn text(key: &str, value: Option<&str>) -> (String, Bytes) {
    (key.into(), value.map(Vec::from))
}

#[test]
fn a_generic_enum_is_a_message_and_keeps_its_serde_attributes() -> Result<()> {
    let mut driver = TestDriver::<Codecs>::new()?;
    driver.send_bytes(Codecs::CHANGES, Some(b"a"), Some(br#"{"to": 7, "type": "set"}"#))?;
    driver.send(Codecs::CHANGES, "a", Change::Clear)?;
    let written = [r#"{"type":"set","to":7,"forced":false}"#, r#"{"type":"clear"}"#];
    assert_eq!(driver.take(Codecs::_BYTES)?, written.map(|json| text("a", Some(json))));
    Ok(())
}

#[test]
fn a_named_codec_writes_none_as_null() -> Result<()> {
    let mut driver = TestDriver::<Codecs>::new()?;
    driver.send(Codecs::NUMBERS, "a", 7)?;
    driver.send_bytes(Codecs::NUMBERS, Some(b"a"), None)?;
    assert_eq!(driver.take(Codecs::_BYTES)?, [text("\"a\"", Some("7")), text("\"a\"", None)]);
    Ok(())
}

#[test]
fn a_named_codec_sees_an_option_through_an_alias() -> Result<()> {
    let mut driver = TestDriver::<Codecs>::new()?;
    driver.send(Codecs::ALIASED, "a", 7)?;
    driver.send_bytes(Codecs::ALIASED, Some(b"a"), None)?;
    assert_eq!(driver.take(Codecs::_BYTES)?, [text("a", Some("7")), text("a", None)]);
    Ok(())
}

#[test]
fn a_store_uses_its_named_codecs_and_a_stored_none_is_not_a_delete() -> Result<()> {
    let mut driver = TestDriver::<Codecs>::new()?;
    driver.send(Codecs::NUMBERS, "A", -7)?;
    driver.send(Codecs::NUMBERS, "b", None)?;
    driver.restart()?;
    assert_eq!(driver.get::<Numbers>("a")?, Some(Some(7)));
    assert_eq!(driver.get::<Numbers>("b")?, Some(None));
    Ok(())
}
