//! Codecs with schemas, where there is no registry.

use std::collections::BTreeMap;

use streams_core::codec::{Avro, Change, Codec, JsonSchema, Protobuf};
use streams_core::prelude::*;

#[message(avro, name = "shop.Order")]
#[derive(Clone, Debug, Default, PartialEq)]
#[serde(rename_all = "camelCase", default)]
struct Order {
    order_number: Number,
    r#type: Option<Kind>,
    #[serde(rename = "n")]
    quantity: u32,
    weight: Option<f32>,
    signature: Option<Vec<u8>>,
    counts: BTreeMap<String, Vec<i16>>,
    placed: Option<Timestamp>,
    payment: Option<Payment>,
    replaces: Option<Box<Order>>,
    #[serde(skip)]
    cached: bool,
}

#[message(avro)]
#[derive(Clone, Debug, Default, PartialEq)]
struct Number(String);

#[message(avro)]
#[derive(Clone, Debug, PartialEq)]
#[serde(rename_all = "snake_case")]
enum Kind {
    InStore,
    ByPost,
}

#[message(avro)]
#[derive(Clone, Debug, PartialEq)]
enum Payment {
    #[serde(rename = "shop.Card")]
    Card(Card),
    Long(i64),
}

#[message(avro)]
#[derive(Clone, Debug, PartialEq)]
struct Card {
    digits: i32,
}

const PROTO: &str =
    "\u{feff}syntax = \"proto3\";\r\nmessage Other {}\r\nmessage Box { map<string, int32> m = 1; message Sale {} }";

#[message(protobuf, schema = PROTO)]
#[derive(Clone, PartialEq)]
struct Sale {
    #[prost(string, tag = "1")]
    number: String,
    #[prost(sint64, repeated, tag = "2")]
    amounts: Vec<i64>,
}

#[message(json_schema)]
#[derive(Clone, Debug, PartialEq)]
struct Note {
    text: String,
}

fn orders() -> Vec<Order> {
    let full = Order {
        order_number: Number("nº1".into()),
        r#type: Some(Kind::ByPost),
        quantity: u32::MAX,
        weight: Some(0.5),
        signature: Some(vec![0, 255]),
        counts: [("a".into(), vec![-1, 2])].into(),
        placed: Some(Timestamp(7)),
        payment: Some(Payment::Card(Card { digits: 1234 })),
        replaces: Some(Box::new(Order {
            payment: Some(Payment::Long(3)),
            r#type: Some(Kind::InStore),
            ..Order::default()
        })),
        cached: false,
    };
    vec![Order::default(), full]
}

fn sale() -> Sale {
    Sale { number: "a".into(), amounts: vec![-1, 300] }
}

fn bytes<C: Codec<T>, T>(value: &T) -> Vec<u8> {
    let mut bytes = Vec::new();
    C::encode(value, &mut bytes).unwrap();
    bytes
}

#[topology(application_id = "formats")]
struct Formats {
    #[topic("orders", key = Avro, value = Avro)]
    orders: Input<i64, Option<Change<Order>>>,
    #[topic("rows", key = Avro)]
    rows: Output<i64, Option<Order>>,
    #[topic("sales")]
    sales: Input<Note, Sale>,
    #[topic("copies")]
    copies: Output<Note, Sale>,
}

impl Topology for Formats {
    fn build(self) -> Result<()> {
        self.orders.stream().replicate("orders").to_stream().to(self.rows);
        self.sales.stream().to(self.copies);
        Ok(())
    }
}

#[test]
fn the_driver_needs_no_registry() -> Result<()> {
    let mut driver = TestDriver::<Formats>::new()?;
    for order in orders() {
        driver.send(Formats::ORDERS, 1, Change::Updated(order.clone()))?;
        driver.restart()?;
        driver.send(Formats::ORDERS, 1, Change::Deleted)?;
        assert_eq!(driver.take(Formats::ROWS)?, [(1, Some(order)), (1, None)]);
    }
    let note = Note { text: "k".into() };
    driver.send(Formats::SALES, note.clone(), sale())?;
    assert_eq!(driver.take(Formats::COPIES)?, [(note, sale())]);
    Ok(())
}

#[test]
fn protobuf_has_message_indexes_that_skip_map_entries() {
    let written = bytes::<Protobuf, _>(&sale());
    assert_eq!(written, b"\0\0\0\0\0\x04\x02\0\x0a\x01a\x12\x03\x01\xd8\x04");
    for length in (0..8).chain([9, 10, 12, 15]) {
        assert!(<Protobuf as Codec<Sale>>::decode(&written[..length]).is_err(), "{length}");
    }
}

#[test]
fn avro_that_is_cut_short_or_too_long_is_an_error() {
    let written = bytes::<Avro, _>(&orders()[1]);
    let decode = <Avro as Codec<Order>>::decode;
    (0..written.len()).for_each(|length| assert!(decode(&written[..length]).is_err(), "{length}"));
    assert!(decode(&[&written[..], &[0]].concat()).unwrap_err().to_string().contains("bytes remain"));
}

#[test]
fn an_avro_decimal_is_never_written_with_the_wrong_sign() -> Result<()> {
    const DECIMAL: &str = r#"{"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2}"#;

    #[message(avro, schema = DECIMAL)]
    struct Price(String);

    #[message(avro, schema = DECIMAL)]
    struct Whole(i64);

    assert_eq!(bytes::<Avro, _>(&Price("2".into()))[5..], [4, 0, 200]);
    assert_eq!(<Avro as Codec<Price>>::decode(b"\0\0\0\0\0\x02\xc8")?.0, "-0.56");
    assert!(Avro::encode(&Whole(2), &mut Vec::new()).unwrap_err().to_string().contains("not from an integer"));
    Ok(())
}

#[test]
fn schemas_that_will_not_do_are_all_refused_before_the_start() {
    #[message(avro, schema = "{")]
    struct Broken {}

    #[message(avro)]
    enum Misnamed {
        Plastic(Card),
    }

    #[message(protobuf)]
    struct Schemaless {}

    #[message(protobuf, schema = PROTO)]
    struct Absent {}

    #[message(protobuf, schema = "syntax = \"proto3\";\nmessage {")]
    struct Unparsed {}

    #[message(connect, envelope)]
    struct Tree {
        branches: Vec<Tree>,
    }

    #[state_store(name = "cards", value = Avro)]
    struct Cards(KeyValueStore<String, Card>);

    #[topology(application_id = "mistakes")]
    struct Mistakes {
        #[topic("in")]
        input: Input<String, Option<Card>>,
        #[topic("a")]
        _a: Input<Broken, Misnamed>,
        #[topic("b")]
        _b: Output<Schemaless, Absent>,
        #[topic("c")]
        _c: Input<Schemaless, Unparsed>,
        #[topic("d")]
        _d: Output<String, Tree>,
    }

    impl Topology for Mistakes {
        fn build(self) -> Result<()> {
            self.input.stream().to_table(Cards::store()).to_stream().for_each(|_, _| {});
            Ok(())
        }
    }

    let report = TestDriver::<Mistakes>::new().err().unwrap().to_string();
    let expected = [
        "the key of `a` will not do: it is not an Avro schema",
        r#"add `#[serde(rename = "Card")]`"#,
        "the key of `b` has no schema to register",
        "it has no message `Absent`",
        "at line 2",
        "Tree` holds itself",
        "the store `cards` cannot use the Schema Registry",
    ];
    assert_eq!(report.lines().count(), expected.len(), "{report}");
    report.lines().zip(expected).for_each(|(line, expected)| assert!(line.contains(expected), "{line}"));
}

#[test]
fn fuzz_framed_codecs() {
    /// Whatever is read is written, and read back the same.
    fn fuzz<C: Codec<T>, T>(values: &[T]) {
        streams_fuzz::bytes(&Vec::from_iter(values.iter().map(bytes::<C, T>)), |input| {
            if let Ok(value) = C::decode(input) {
                let written = bytes::<C, T>(&value);
                assert_eq!(bytes::<C, T>(&C::decode(&written).unwrap()), written);
            }
        });
    }
    fuzz::<Avro, _>(&orders());
    fuzz::<Protobuf, _>(&[sale()]);
    fuzz::<JsonSchema, _>(&[Note { text: "a".into() }]);
}
