//! Pipelines' JSON.

use serde_json::{Value, json};

/// A component by its name, or `name@version`, with its queues. Its type follows from its name.
pub fn component(id: &str, name: &str, [from, to]: [&str; 2], settings: Value) -> Value {
    let usual = if name.starts_with("kafka") || name.starts_with("json") { "0.0.1" } else { "1" };
    let (name, version) = name.split_once('@').unwrap_or((name, usual));
    let kind = match name {
        "kafkaSource" | "numbers" => "SOURCE",
        "kafkaEmitter" | "printer" => "EMITTER",
        "jsonContentAggregator" | "sum" => "DELAYED_RESPONSE_OPERATOR",
        _ => "DIRECT_RESPONSE_OPERATOR",
    };
    json!({"id": id, "type": kind, "name": name, "version": version, "settings": settings, "fromQueue": from,
           "toQueue": to})
}

/// A pipeline with every queue that its components write.
pub fn pipeline(id: &str, components: &[Value]) -> Value {
    let written = components.iter().filter_map(|it| it["toQueue"].as_str()).filter(|queue| !queue.is_empty());
    let queues = std::collections::BTreeSet::from_iter(written).into_iter();
    let queues = Vec::from_iter(queues.map(|id| json!({"id": id, "queueSettings": null})));
    json!({"id": id, "queues": queues, "components": components})
}

/// It is deleted when it is dropped.
pub fn pipeline_file(pipeline: &Value) -> tempfile::NamedTempFile {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(file.path(), pipeline.to_string()).unwrap();
    file
}
