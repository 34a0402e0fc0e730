//! The format, its codes, and the built-in components in virtual time.

use std::sync::Arc;

use serde_json::{Value, json};

use super::plan::Plan;
use super::refusal::{Code, Refusal};
use crate::config::{Config, OffsetReset};
use crate::error::Result;
use crate::executor::Executor;
use crate::record::Record;
use crate::runtime::{Desk, Local};
use crate::time::{Timestamp, millis};
use crate::topology::Blueprint;

const FILTER: (&str, &str) = ("jsonContentFilter", "DIRECT_RESPONSE_OPERATOR");
const AGGREGATOR: (&str, &str) = ("jsonContentAggregator", "DELAYED_RESPONSE_OPERATOR");

fn around((name, kind): (&str, &str), settings: Value) -> Value {
    json!({
        "id": " Test ",
        "queues": [{"id": "a", "queueSettings": null}, {"id": "B ", "queueSettings": {"type": "memory"}}],
        "components": [
            {"id": "in", "type": "SOURCE", "name": "kafkaSource", "version": "0.0.1", "fromQueue": "", "toQueue": "A",
             "settings": {"kafka.consumer.topic": " In ", "kafka.consumer.groupId": "Group", "kafka.consumer.threads": "5"}},
            {"id": "Op", "type": kind, "name": name, "version": "0.0.1", "fromQueue": "a", "toQueue": "b", "settings": settings},
            {"id": "out", "type": "EMITTER", "name": "kafkaEmitter", "version": "0.0.1", "fromQueue": "b", "toQueue": "",
             "settings": {"clientId": "Client", "topic": "Orders", "metadataBrokerList": "kafka:9092",
                          "zookeeperConnect": "zookeeper:2181", "messageAcking": "false", "charset": "UTF-8"}},
        ],
        "metricsReporter": [{"id": "console", "type": "CONSOLE", "period": 5, "settings": {}}],
    })
}

fn filter(fields: &[(&str, &str)]) -> Value {
    let settings = (1..).zip(fields).flat_map(|(number, (path, expression))| {
        [(format!("field.{number}.path"), *path), (format!("field.{number}.expression"), *expression)]
    });
    around(FILTER, Value::from_iter(settings))
}

fn aggregator(more: Value) -> Value {
    let mut settings = json!({
        "waitStrategy.name": "messageCount", "pipelineId": "p", "documentType": "t",
        "field.1.name": "City", "field.1.path": "shop.city", "field.1.type": "STRING",
        "field.2.name": "n", "field.2.path": "n",
    });
    settings.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    around(AGGREGATOR, settings)
}

fn compile(json: &[u8], config: Config) -> Result<Arc<Blueprint>, Refusal> {
    Plan::read(json)?.compile(config)
}

/// Why the pipeline is refused, with `value` at `place`.
fn refusal(mut pipeline: Value, place: &str, value: Value) -> Refusal {
    let (parent, name) = place.rsplit_once('/').unwrap();
    match pipeline.pointer_mut(parent).unwrap() {
        Value::Array(list) => list[name.parse::<usize>().unwrap()] = value,
        object => object[name] = value,
    }
    compile(pipeline.to_string().as_bytes(), Config::default()).err().expect(place)
}

struct Run(Local);

impl Run {
    fn start(pipeline: &Value, config: Config) -> Result<Self> {
        let blueprint = compile(pipeline.to_string().as_bytes(), config.in_virtual_time())?;
        Ok(Self(Local::start(Desk::new(blueprint), 1, Timestamp(0), Executor::in_virtual_time(), true)?))
    }

    /// What has been written since the last call.
    fn send(&mut self, bodies: &[impl AsRef<[u8]>]) -> Result<Vec<String>> {
        for body in bodies {
            self.0.append(&"In".into(), &Record::new(Some(&b"key"[..]), Some(body.as_ref()), self.0.wall()));
        }
        self.0.settle()?;
        let results = self.0.written().filter(|written| &*written.partition.topic == "Orders");
        Ok(results
            .inspect(|it| assert_eq!(it.record.key, None))
            .map(|it| String::from_utf8(it.record.value.unwrap()).unwrap())
            .collect())
    }

    fn documents(&mut self, messages: &[Value]) -> Result<Vec<Value>> {
        let results = self.send(&Vec::from_iter(messages.iter().map(Value::to_string)))?;
        results.iter().map(|json| Ok(serde_json::from_str(json)?)).collect()
    }

    fn sums(&mut self, numbers: &[i64]) -> Result<Vec<i64>> {
        let documents = self.documents(&Vec::from_iter(numbers.iter().map(|n| json!({"n": n}))))?;
        Ok(documents.iter().map(|document| document["agr"]["n"]["sum"].as_i64().unwrap()).collect())
    }

    fn wait(&mut self, milliseconds: u64) -> Result<Vec<i64>> {
        self.0.advance_to(self.0.wall() + millis(milliseconds));
        self.sums(&[])
    }
}

fn dead_letters() -> Config {
    Config::default().set("errors.dead.letter.queue.topic.name", "dead")
}

#[test]
fn each_mistake_in_the_structure_has_its_code() {
    let valid = filter(&[]);
    let (source, emitter) = (&valid["components"][0], &valid["components"][2]);
    let named = |id: &str, from: &str, to: &str| json!({"id": id, "type": FILTER.1, "name": FILTER.0, "version": "0.0.1", "fromQueue": from, "toQueue": to});
    let deep = (0..126).fold(json!([]), |inner, _| json!([inner]));
    for (place, value, code) in [
        ("/id", json!(" "), "MISSING_PIPELINE_ID"),
        ("/id", json!("a/b"), "INVALID_ID"),
        ("/queue", json!([]), "INVALID_JSON"),
        ("/queues", json!(null), "MISSING_QUEUES"),
        ("/queues/1", json!(null), "MISSING_QUEUE_CONFIGURATION"),
        ("/queues/1/id", json!(""), "MISSING_QUEUE_ID"),
        ("/queues/1/id", json!(" A"), "NON_UNIQUE_QUEUE_ID"),
        ("/components", json!([]), "MISSING_COMPONENTS"),
        ("/components/1", json!(null), "MISSING_COMPONENT_CONFIGURATION"),
        ("/components/1/id", json!(null), "MISSING_COMPONENT_ID"),
        ("/components/1/id", json!("IN"), "NON_UNIQUE_COMPONENT_ID"),
        ("/components/1/name", json!(""), "MISSING_COMPONENT_NAME"),
        ("/components/1/name", json!("esperOperator"), "UNKNOWN_COMPONENT_NAME"),
        ("/components/1/version", json!(""), "MISSING_COMPONENT_VERSION"),
        ("/components/1/version", json!(2), "UNKNOWN_COMPONENT_VERSION"),
        ("/components/1/type", json!(null), "MISSING_COMPONENT_TYPE"),
        ("/components/1/type", json!("FILTER"), "WRONG_COMPONENT_TYPE"),
        ("/components/1/type", json!(AGGREGATOR.1), "WRONG_COMPONENT_TYPE"),
        ("/components/0/fromQueue", json!("b"), "NOT_PERMITTED_SOURCE_QUEUE_REF"),
        ("/components/0/toQueue", json!(""), "MISSING_DESTINATION_QUEUE"),
        ("/components/1/toQueue", json!("c"), "UNKNOWN_DESTINATION_QUEUE"),
        ("/components/1/fromQueue", json!(" "), "MISSING_SOURCE_QUEUE"),
        ("/components/2/fromQueue", json!("c"), "UNKNOWN_SOURCE_QUEUE"),
        ("/components/2/toQueue", json!("a"), "NOT_PERMITTED_DESTINATION_QUEUE_REF"),
        ("/components", json!([emitter]), "MISSING_SOURCE"),
        ("/components", json!([source]), "MISSING_EMITTER"),
        ("/components/2/fromQueue", json!("a"), "UNCONNECTED_QUEUE"),
        ("/components/0/toQueue", json!("b"), "UNCONNECTED_QUEUE"),
        ("/components", json!([source, named("x", "a", "b"), named("y", "b", "a"), emitter]), "CYCLIC_QUEUES"),
        ("/components", json!(vec![source; 101]), "LIMIT_EXCEEDED"),
        ("/components/1/settings", Value::from_iter((0..1000).map(|it| (it.to_string(), it))), "LIMIT_EXCEEDED"),
        ("/metricsReporter", deep, "LIMIT_EXCEEDED"),
        ("/metricsReporter", json!(" ".repeat(1 << 20)), "LIMIT_EXCEEDED"),
    ] {
        assert_eq!(refusal(valid.clone(), place, value).code.to_string(), code, "{place}");
    }
    assert_eq!(Plan::read(b" null").err().map(|it| it.code), Some(Code::MissingConfiguration));
    let misplaced = refusal(valid, "/components/1/settings", json!("password=hunter2")).why;
    assert!(misplaced.starts_with("line 1, column") && !misplaced.contains("hunter2"), "{misplaced}");
}

#[test]
fn a_bad_setting_is_refused_by_its_name() {
    for (pipeline, component, name, text, why) in [
        (filter(&[]), 2, "topic", " ", "`out.topic`: it must not be blank"),
        (filter(&[]), 2, "charset", "UTF-9", "`out.charset`: expected a character set"),
        (filter(&[]), 2, "messageAcking", "maybe", "`out.messageAcking`: expected `true` or `false`"),
        (filter(&[]), 0, "kafka.consumer.groupId", "", "`in.kafka.consumer.groupId`: it must not be blank"),
        (filter(&[]), 0, "kafka.consumer.autoOffsetReset", "oldest", "`in.kafka.consumer.autoOffsetReset`: expected"),
        (filter(&[]), 1, "field.1.expression", "a", "`op.field.1.path` is missing"),
        (filter(&[]), 1, "field.2.path", "a", "`op.field.2.path` is unknown"),
        (filter(&[("a", "a")]), 1, "field.1.path", "a..b", "`op.field.1.path`: expected up to 32 names"),
        (filter(&[("a", "a")]), 1, "field.1.expression", "a)|(b", "expected a regular expression: unopened group"),
        (aggregator(json!({})), 1, "waitStrategy.name", "operatorTriggered", "one of `messageCount`, `timerBased`"),
        (aggregator(json!({})), 1, "waitStrategy.cfg.maxMessages", "0", "`op.waitStrategy.cfg.maxMessages`: expected"),
        (aggregator(json!({})), 1, "field.2.name", "city", "`op.field.2.name`: an earlier field has that name"),
    ] {
        let refused = refusal(pipeline, &format!("/components/{component}/settings/{name}"), json!(text));
        assert!(refused.code == Code::ComponentInitializationFailed && refused.why.contains(why), "{refused}");
    }
    let mut pipeline = filter(&[]);
    pipeline["components"][1]["id"] = json!("state");
    assert!(refusal(pipeline, "/components/1/settings/dir", json!("/")).why.contains("the runtime's own"));
}

#[test]
fn the_components_settings_are_the_applications_defaults() -> Result<()> {
    let json = filter(&[]).to_string();
    let Blueprint { settings, shape, .. } = &*compile(json.as_bytes(), Config::default())?;
    assert_eq!((&*settings.application_id, &*settings.bootstrap_servers), ("Group", "kafka:9092"));
    assert_eq!(
        (shape.inputs.offset_resets["In"], &*settings.clients.producer["client.id"]),
        (OffsetReset::Latest, "Client")
    );
    assert_eq!(Vec::from_iter(shape.topics.iter().map(|topic| &*topic.name)), ["In", "Orders"]);

    let config = Config::default().set("bootstrap.servers", "other:9092").set("in.kafka.consumer.topic", "Renamed");
    let shape = &compile(json.as_bytes(), config)?.shape;
    // The emitter's topic is now on another cluster.
    assert_eq!(Vec::from_iter(shape.topics.iter().map(|topic| &*topic.name)), ["Renamed"]);
    Ok(())
}

#[test]
fn a_file_from_windows_reads_like_a_clean_one() -> Result<()> {
    let text = format!("\u{feff}{:#}", filter(&[("a", "é")])).replace('\n', "\r\n");
    for bytes in [text.clone().into_bytes(), text.encode_utf16().flat_map(u16::to_le_bytes).collect()] {
        assert_eq!(Plan::read(&bytes)?.steps[1].settings["field.1.expression"], "é");
    }
    Ok(())
}

#[test]
fn fuzz_a_pipeline_compiles_or_is_refused_in_few_words() {
    let valid =
        [filter(&[("a.b", "(?i)x.*"), ("c", "[0-9]+")]), aggregator(json!({"waitStrategy.cfg.maxDuration": 5}))];
    streams_fuzz::bytes(&valid.map(|json| json.to_string()), |json| match compile(json, Config::default()) {
        Ok(blueprint) => assert!(!blueprint.shape.subtopologies.is_empty()),
        Err(refusal) => assert!(refusal.code == Code::ComponentInitializationFailed || refusal.why.len() < 1500),
    });
}

#[test]
fn fuzz_any_wiring_that_is_accepted_delivers_each_message_once() {
    let (template, mut accepted) = (filter(&[]), 0);
    streams_fuzz::cases(|random| {
        let count = random.usize(2..7);
        let component = |number: usize| {
            let kind = if number == 0 { 0 } else { random.usize(1..3) };
            let mut component = template["components"][kind].clone();
            component["id"] = json!(number);
            for end in [&["toQueue"][..], &["fromQueue", "toQueue"], &["fromQueue"]][kind] {
                component[end] = json!(random.u8(..3));
            }
            component
        };
        let components = Vec::from_iter((0..count).map(component));
        let pipeline = json!({"id": "p", "queues": [{"id": 0}, {"id": 1}, {"id": 2}], "components": components});
        if Plan::read(pipeline.to_string().as_bytes()).is_ok() {
            let sent = ["1", "2", "3", "4", "5"];
            assert_eq!(Run::start(&pipeline, Config::default()).unwrap().send(&sent).unwrap(), sent);
            accepted += 1;
        }
    });
    assert!(accepted > 0);
}

#[test]
fn the_filter_matches_all_the_trimmed_text_of_every_field() -> Result<()> {
    let mut run = Run::start(&filter(&[("a.b", "x|é+"), ("n", "[0-9]*"), ("a", "-?")]), Config::default())?;
    let passing = [r#"{"a": {"b": " x "}, "n": 12}"#, r#"{"n": null, "a": {"c": [1], "\u0062": "\u00e9é"}}"#];
    let others =
        [r#"{"a": {"b": "xé"}}"#, r#"{"a": {"b": "x"}, "n": 1.5}"#, r#"{"b": "x"}"#, r#"{"a": "x"}"#, "[1]", ""];
    assert_eq!(run.send(&[&others[..], &passing].concat())?, passing);
    let error = run.send(&[r#"{"a": {"b": "x"}} }"#]).unwrap_err().to_string();
    assert!(error.contains("bad record at topic `In`, partition 0, offset 8: in `op`: invalid JSON"), "{error}");
    Ok(())
}

#[test]
fn fuzz_the_filter_agrees_with_a_full_parse() -> Result<()> {
    let mut run = Run::start(&filter(&[("a.b", "x.*")]), dead_letters())?;
    streams_fuzz::bytes(&[r#"{"n":[1,{"b":2}],"a":{"c":null,"b":" x\ty"}}"#, r#"{"a":{"b":"y"},"b":"x"}"#], |json| {
        let passed = !run.send(&[json]).unwrap().is_empty();
        match serde_json::from_slice::<Value>(json) {
            // Of a repeated key, the tree keeps only the last.
            Ok(_)
                if json.windows(3).filter(|it| it == br#""a""#).count()
                    + json.windows(3).filter(|it| it == br#""b""#).count()
                    > 3 => {}
            Ok(tree) => {
                let text = tree["a"]["b"].as_str().unwrap_or_default().trim();
                assert_eq!(passed, text.starts_with('x') && !text.contains('\n'));
            }
            Err(_) => assert!(!passed || serde_json::from_slice::<serde::de::IgnoredAny>(json).is_ok()),
        }
    });
    Ok(())
}

#[test]
fn the_aggregator_counts_texts_and_sums_numbers() -> Result<()> {
    let mut run = Run::start(&aggregator(json!({"waitStrategy.cfg.maxMessages": 4})), Config::default())?;
    let at = |city: &str, n: Value| json!({"shop": {"city": city}, "n": n});
    let messages =
        [at(" Lyon", json!(5_000_000_000_i64)), at("LYON", json!("3000000000")), at(" ", json!(null)), json!({})];
    let expected = json!({
        "pid": "p", "typ": "t",
        "agr": {"city": {"lyon": 2}, "n": {"min": 3_000_000_000_i64, "max": 5_000_000_000_i64, "sum": 8_000_000_000_i64}},
        "raw": [{"City": " Lyon", "n": 5_000_000_000_i64}, {"City": "LYON", "n": 3_000_000_000_i64}, {"City": " "}],
    });
    assert_eq!(run.documents(&messages)?, [expected]);
    let next = run.documents(&[-1.5, 2.0, 0.25, 1.0].map(|n| json!({"n": n})))?;
    assert_eq!(next[0]["agr"], json!({"n": {"min": -1.5, "max": 2.0, "sum": 1.75}}));
    Ok(())
}

#[test]
fn a_result_too_large_for_kafka_is_split() -> Result<()> {
    let mut run = Run::start(&aggregator(json!({})), Config::default().set("max.request.size", 2000))?;
    let documents =
        run.documents(&Vec::from_iter((1..=50).map(|n| json!({"shop": {"city": format!("{n:099}")}, "n": n}))))?;
    assert!(documents.len() > 1);
    assert_eq!(documents.iter().filter_map(|it| it["agr"]["n"]["sum"].as_i64()).sum::<i64>(), 1275);
    Ok(())
}

#[test]
fn a_count_releases_its_batches_and_a_stop_the_rest() -> Result<()> {
    let mut run = Run::start(&aggregator(json!({"waitStrategy.cfg.maxMessages": "2"})), dead_letters())?;
    assert_eq!(run.sums(&[1])?, [0; 0]);
    assert_eq!(run.send(&["{", r#"{"n": "many"}"#])?, [""; 0]);
    assert_eq!(run.sums(&[2, 3, 4, 5])?, [3, 7]);
    assert_eq!(run.wait(3_600_000)?, [0; 0]);
    run.0.restart()?;
    assert_eq!(run.sums(&[6, 7])?, [5, 13]);
    Ok(())
}

#[test]
fn a_timer_runs_from_the_first_message_that_waits() -> Result<()> {
    let mut run = Run::start(&aggregator(json!({"waitStrategy.name": "TimerBased"})), Config::default())?;
    assert_eq!([run.wait(5000)?, run.sums(&[1; 60])?, run.wait(999)?, run.sums(&[2])?].concat(), [0; 0]);
    assert_eq!(run.wait(1)?, [62]);
    assert_eq!([run.sums(&[3])?, run.wait(1000)?, run.wait(1000)?].concat(), [3]);
    Ok(())
}

#[test]
fn each_flag_adds_its_metric() -> Result<()> {
    let mut pipeline = filter(&[("n", "1")]);
    let metrics = |pipeline: &Value| {
        let mut run = Run::start(pipeline, Config::default())?;
        run.send(&[r#"{"n": 1}"#, r#"{"n": 2}"#, r#"{"n": 1}"#]).map(|_| run.0.blueprint().metrics.clone())
    };
    assert_eq!(metrics(&pipeline)?.counter("queue.a.messages.in"), None);
    pipeline["queues"][0]["attachInsertionCounter"] = json!(true);
    pipeline["queues"][1]["attachRetrievalCounter"] = json!("true");
    for component in pipeline["components"].as_array_mut().unwrap() {
        (component["attachMessageCounter"], component["attachProcessingTimer"]) = (json!(true), json!(true));
    }
    let metrics = metrics(&pipeline)?;
    let names =
        ["queue.a.messages.in", "queue.b.messages.out", "component.op.messages.count", "component.out.messages.count"];
    assert_eq!(names.map(|name| metrics.counter(name)), [3, 2, 3, 2].map(Some));
    let timed = |name| metrics.snapshot().sum("streams_component_seconds_count", &[("name", name)]);
    assert_eq!(
        ["component.op.messages.timer", "component.out.messages.emit.duration"].map(timed),
        [Some(3.0), Some(2.0)]
    );
    Ok(())
}

/// Fails twice on `b`.
#[crate::emitter(input = ((), String), name = "flaky", version = "1")]
struct Flaky(u8);

impl crate::Emitter for Flaky {
    async fn emit(&mut self, batch: &crate::Batch<(), String>) -> Result<()> {
        if batch.one_by_one().any(|record| record.value == "b" && self.0 < 2) {
            self.0 += 1;
            return Err("a passing fault".into());
        }
        Ok(())
    }
}

#[test]
fn an_emitter_counts_each_message_once_and_times_each_try() -> Result<()> {
    let mut pipeline = filter(&[]);
    pipeline["components"][1] = json!({"id": "out", "type": "EMITTER", "name": "flaky", "version": "1", "fromQueue": "a",
                                       "attachMessageCounter": true, "attachProcessingTimer": true});
    pipeline["components"].as_array_mut().unwrap().pop();
    let mut run = Run::start(&pipeline, Config::default())?;
    run.send(&["a", "b", "c"])?;
    let metrics = &run.0.blueprint().metrics;
    assert_eq!(["component.out.messages.count", "out.restarts"].map(|name| metrics.counter(name)), [Some(3), Some(2)]);
    let tries =
        metrics.snapshot().sum("streams_component_seconds_count", &[("name", "component.out.messages.emit.duration")]);
    // Two failures, and one to three batches.
    assert!(tries.is_some_and(|tries| (3.0..=5.0).contains(&tries)), "{tries:?}");
    Ok(())
}

/// Gives each item of a JSON list.
#[crate::processor(input = ((), String), output = ((), String), name = "split", version = "1")]
struct Split;

impl crate::Processor for Split {
    fn process(&mut self, record: Record<(), String>, cx: &mut crate::Context<Self>) -> Result<()> {
        serde_json::from_str::<Vec<Value>>(&record.value)?.iter().for_each(|item| cx.forward((), item.to_string()));
        Ok(())
    }
}

#[test]
fn a_dead_letter_leaves_nothing_held() -> Result<()> {
    let mut pipeline = aggregator(json!({"waitStrategy.cfg.maxMessages": 3}));
    let split =
        json!({"id": "split", "type": FILTER.1, "name": "split", "version": "1", "fromQueue": "lists", "toQueue": "a"});
    pipeline["components"].as_array_mut().unwrap().push(split);
    pipeline["queues"].as_array_mut().unwrap().push(json!({"id": "lists"}));
    pipeline["components"][0]["toQueue"] = json!("lists");
    let lists = [json!([{"n": 1}]), json!([{"n": 10}, {"n": 20}, {"n": "bad"}]), json!([{"n": 2}]), json!([{"n": 3}])];
    let documents = Run::start(&pipeline, dead_letters())?.documents(&lists)?;
    assert_eq!(Vec::from_iter(documents.iter().map(|document| &document["agr"]["n"]["sum"])), [6]);
    Ok(())
}
