//! Avro, Protobuf and JSON Schema, with Confluent's Python serializers on one side and a real registry between.

mod access;
mod peer;

use std::collections::BTreeSet;

use serde_json::{Value, json};
use streams_tests::{Received, Scenario, Sent, Signal};

use self::peer::Peer;

const TOPICS: [&str; 7] = ["avro-in", "avro-out", "protobuf-in", "protobuf-out", "json-in", "json-out", "dead"];
const DEAD_LETTERS: &str = "errors.dead.letter.queue.topic.name";

/// An older order than the application's: in another order, with narrower types, one field more and three fewer.
fn old_order(peer: &Peer, quantity: i64) -> Value {
    let schema = json!({"type": "record", "name": "Purchase", "namespace": "old", "fields": [
        {"name": "quantity", "type": "int"},
        {"name": "retired", "type": {"type": "array", "items": "string"}},
        {"name": "orderNumber", "type": ["null", "string"]},
        {"name": "price", "type": "float"},
        {"name": "status", "type": {"type": "enum", "name": "Status", "symbols": ["LOST", "ON_HOLD"]}},
        {"name": "counts", "type": {"type": "map", "values": "int"}},
        {"name": "signature", "type": "bytes"},
        {"name": "placed", "type": "long"},
        {"name": "stops", "type": {"type": "array", "items": "old.Place"}},
        {"name": "payment", "type": ["long", "string"]},
    ]});
    let place =
        json!({"type": "record", "name": "Place", "namespace": "old", "fields": [{"name": "city", "type": "string"}]});
    let value = json!({
        "quantity": quantity, "retired": ["a", "b"], "orderNumber": "nº1", "price": 2.5, "status": "ON_HOLD",
        "counts": {"x": -1}, "signature": {"$bytes": [0, 200]}, "placed": 86_400_000, "stops": [{"city": "Oslo"}],
        "payment": 7,
    });
    peer.job(
        "avro",
        ("avro-in", "value"),
        json!({"schema": schema, "references": {"old.Place": place}, "value": value}),
    )
}

fn avro_key(peer: &Peer) -> Value {
    peer.job("avro", ("avro-in", "key"), json!({"schema": "string", "value": "k"}))
}

fn cause(letter: &Received) -> &str {
    &letter.headers.iter().find(|(name, _)| name == "__streams.errors.message").unwrap().1
}

fn id(bytes: &[u8]) -> u32 {
    u32::from_be_bytes(bytes[1..5].try_into().unwrap())
}

#[test]
fn each_format_is_read_from_confluents_serializers_and_by_them() {
    let peer = Peer::start();
    let scenario = &peer.scenario;
    scenario.create(&TOPICS, 1);
    let mut sale = json!({
        "orderNumber": "nº1", "quantity": "2", "note": "", "tags": ["a"], "counts": {"x": -1}, "status": "PAID",
        "placed": "1970-01-02T00:00:00Z", "cash": "7",
    });
    let refund = json!({"orderNumber": "r"});
    let part_schema = json!({"$schema": "http://json-schema.org/draft-07/schema#", "title": "Part", "type": "object"});
    let [key, order, refund_bytes, sale_bytes, part] = peer.encode([
        avro_key(&peer),
        old_order(&peer, 2),
        peer.job("protobuf", ("protobuf-in", "key"), json!({"schema": "Refund", "value": refund})),
        peer.job("protobuf", ("protobuf-in", "value"), json!({"schema": "Ledger.Sale", "value": sale})),
        peer.job(
            "json",
            ("json-in", "value"),
            json!({"schema": part_schema, "value": {"quantity": 2, "parts": [{"quantity": 9}]}}),
        ),
    ]);
    // The short form of the first message's indexes, and the path to the second message within the second.
    assert_eq!((refund_bytes[5], &sale_bytes[5..8]), (0, &[4, 2, 2][..]));
    let refund_in_full = [&refund_bytes[..5], &[2, 0], &refund_bytes[6..]].concat();

    scenario.produce("avro-in", [Sent::new(&*key, &*order), Sent { value: None, ..Sent::new(&*key, "") }]);
    scenario.produce("json-in", [Sent::new("k", part)]);
    let bad = [
        (&refund_bytes[..], "it is a `shop.Refund`, not a `Sale`"),
        (&sale_bytes[..7], "indexes are cut short"),
        (&sale_bytes[..sale_bytes.len() - 1], "failed to decode"),
        (&order[..], "its language is Avro, not Protobuf"),
    ];
    scenario.produce("protobuf-in", bad.map(|(value, _)| Sent::new(&*refund_bytes, value)));
    scenario.produce("protobuf-in", [Sent::new(refund_in_full, &*sale_bytes)]);

    let process = peer.app("schemas").set(DEAD_LETTERS, scenario.topic("dead")).start();
    let [orders, sales, parts, letters] = [("avro-out", 2), ("protobuf-out", 1), ("json-out", 1), ("dead", bad.len())]
        .map(|(topic, count)| scenario.reader(topic).at_least(count).to_vec());
    assert!(!process.log().contains("trying"), "waiting for a schema is no outage");
    process.stop();
    letters.iter().zip(bad).for_each(|(letter, (_, expected))| assert!(cause(letter).contains(expected), "{letter:?}"));
    assert_eq!((orders[1].value.len(), &sales[0].value[5..8]), (0, &sale_bytes[5..8]));

    let decoded = peer.decode([
        peer.job("avro", ("avro-out", "key"), json!({"bytes": orders[0].key.as_bytes()})),
        peer.job("avro", ("avro-out", "value"), json!({"bytes": orders[0].value})),
        peer.job("protobuf", ("protobuf-out", "key"), json!({"schema": "Refund", "bytes": sales[0].key.as_bytes()})),
        peer.job("protobuf", ("protobuf-out", "value"), json!({"schema": "Ledger.Sale", "bytes": sales[0].value})),
        peer.job("json", ("json-out", "value"), json!({"bytes": parts[0].value})),
    ]);
    let order = json!({
        "orderNumber": "nº1", "quantity": 3, "price": 2.5, "note": null, "status": "ON_HOLD", "counts": {"x": -1},
        "signature": [0, 200], "placed": "1970-01-02T00:00:00+00:00", "stops": [{"city": "Oslo"}], "home": null,
        "payment": 7, "priority": 5,
    });
    sale["quantity"] = json!("3");
    let part = json!({"quantity": 3, "note": null, "parts": [{"quantity": 9, "note": null, "parts": []}]});
    assert_eq!(decoded, [json!("k"), order, refund, sale, part]);
    let registered = peer.call(&["GET", &format!("/schemas/ids/{}", id(&sales[0].value))]);
    assert_eq!(registered["schema"], include_str!("shop.proto"));
}

#[test]
fn only_garbage_is_dead_lettered_while_the_registry_is_down() {
    let peer = Peer::start();
    let scenario = &peer.scenario;
    scenario.create(&TOPICS, 1);
    let [key, first, second] = peer.encode([avro_key(&peer), old_order(&peer, 1), old_order(&peer, 2)]);
    let launch = peer.app("schemas").set("num.stream.threads", 1).set("schema.registry.timeout.ms", 3000);
    let (mut orders, mut parts) = (scenario.reader("avro-out"), scenario.reader("json-out"));
    let part = || [Sent::new("k", b"\0\0\0\0\x01{\"quantity\":1}")];

    for (run, launch) in [launch.clone(), launch.set(DEAD_LETTERS, scenario.topic("dead"))].iter().enumerate() {
        let process = launch.start();
        scenario.produce("json-in", part());
        parts.at_least(2 * run + 1);
        peer.registry.process.signal(Signal::Stop);
        if run == 0 {
            scenario.produce("avro-in", [Sent::new(&*key, &*first)]);
        } else {
            let unknown = [b"\0\0\0\x03\xe8", &second[5..]].concat();
            let records = [(&b"garbage"[..], &second[..]), (&key, &unknown), (&key, &second[..9]), (&key, &second)];
            scenario.produce("avro-in", records.map(|(key, value)| Sent::new(key, value)));
            scenario.reader("dead").at_least(1);
        }
        process.await_log("cannot reach the Schema Registry");
        // The one worker's other tasks go on.
        scenario.produce("json-in", part());
        parts.at_least(2 * run + 2);
        assert_eq!((orders.all().len(), scenario.reader("dead").all().len()), (run, run));
        peer.registry.process.signal(Signal::Cont);
        orders.at_least(run + 1);
        assert!(!process.log().contains("going back to the last commit"));
        process.stop();
    }
    let letters = scenario.reader("dead").all().to_vec();
    let expected = ["does not start with a zero byte", "schema 1000: the registry has no such schema", "value as avro"];
    assert_eq!((letters.len(), orders.all().len()), (expected.len(), 2));
    letters.iter().zip(expected).for_each(|(letter, expected)| assert!(cause(letter).contains(expected), "{letter:?}"));
}

#[test]
fn equal_keys_with_different_schema_ids_are_counted_and_joined() {
    let peer = Peer::start();
    let scenario = &peer.scenario;
    scenario.create(&["names", "visits", "places", "totals", "seen", "chosen", "dead"], 3);
    let record = |name, field, kind| json!({"type": "record", "name": name, "fields": [{"name": field, "type": kind}]});
    let job = |place, schema, value| peer.job("avro", place, json!({"schema": schema, "value": value}));
    let label = |topic, text: &str| job((topic, "value"), record("Label", "text", "string"), json!({"text": text}));
    let [narrow, wide, renamed, name, place, stranger] = peer.encode([
        job(("visits", "key"), record("Id", "id", "int"), json!({"id": 7})),
        job(("visits", "key"), record("Id", "id", "long"), json!({"id": 7})),
        job(("names", "key"), record("Key", "id", "long"), json!({"id": 7})),
        label("names", "seven"),
        label("places", &scenario.topic("chosen")),
        job(("names", "value"), record("Invoice", "total", "long"), json!({"total": 1})),
    ]);
    assert_eq!(BTreeSet::from([id(&narrow), id(&wide), id(&renamed)]).len(), 3);
    let sent = |partition, key: &[u8], value: &[u8]| Sent { partition: Some(partition), ..Sent::new(key, value) };
    scenario.produce("places", [Sent::new("shop", place)]);
    scenario.produce("names", [sent(2, &renamed, &name), sent(2, &renamed, &stranger)]);
    scenario.produce("visits", [sent(0, &narrow, b"shop"), sent(1, &wide, b"shop")]);

    let process = peer.app("customers").set(DEAD_LETTERS, scenario.topic("dead")).start();
    scenario.reader("totals").until("both visits", |totals| totals.last().is_some_and(|it| it.text() == "seven 2"));
    let chosen = scenario.reader("chosen").at_least(2).to_vec();
    let letter = scenario.reader("dead").at_least(1)[0].clone();
    process.stop();
    assert!(cause(&letter).contains("it is a `Invoice`, which has none of the fields of `shop.Label`"), "{letter:?}");
    let latest = peer.call(&["GET", &format!("/subjects/{}-value/versions/latest", scenario.topic("chosen"))]);
    assert_eq!(
        chosen.iter().map(|it| json!(id(&it.value))).collect::<Vec<_>>(),
        [latest["id"].clone(), latest["id"].clone()]
    );
}

#[test]
fn local_reads_and_prints_json_with_no_registry() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut order = json!({
        "orderNumber": "1", "quantity": 1, "price": 2.5, "note": null, "status": "ON_HOLD", "counts": {}, "signature": [1],
        "placed": 7, "stops": [], "home": {"city": "Oslo"}, "payment": {"Long": 7}, "priority": 5,
    });
    let mut sale = json!({
        "order_number": "1", "quantity": 1, "note": null, "tags": [], "counts": {}, "status": 1, "placed": null,
        "payment": {"Cash": 7},
    });
    let records = [
        json!({"topic": "avro_in", "key": "k", "value": order}),
        json!({"topic": "protobuf_in", "key": {"order_number": "r"}, "value": sale}),
    ];
    std::fs::write(&file, format!("{}\n{}\n", records[0], records[1])).unwrap();
    let local = Scenario::shared().bare_app("schemas").with(&["local", "--records", file.path().to_str().unwrap()]);
    let results: Vec<Value> = local.output().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    (order["quantity"], sale["quantity"]) = (json!(2), json!(2));
    let results: Vec<_> = results.iter().map(|result| (&result["key"], &result["value"])).collect();
    assert_eq!(results, [(&records[0]["key"], &order), (&records[1]["key"], &sale)]);
}
