//! Confluent's Python serializers, on a registry of the test's own.

use serde_json::{Value, json};
use streams_tests::{Launch, PrivateRegistry, Scenario};

pub struct Peer {
    pub registry: PrivateRegistry,
    pub scenario: Scenario,
}

impl Peer {
    pub fn start() -> Self {
        Self { registry: PrivateRegistry::start(), scenario: Scenario::shared() }
    }

    pub fn app(&self, name: &str) -> Launch {
        self.scenario.app(name, "disk").set("schema.registry.url", &self.registry.url)
    }

    pub fn script(&self, arguments: &[&str]) -> Launch {
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/kafka/schemas/peer.py");
        PrivateRegistry::python(&[script, &self.registry.url]).with(arguments)
    }

    /// One call of the registry's REST interface: a method, a path, and maybe a body.
    pub fn call(&self, arguments: &[&str]) -> Value {
        last_line(&self.script(&["call"]).with(arguments).output())
    }

    /// A job for [`Self::encode`] or [`Self::decode`]. `place` is a topic's short name, and `key` or `value`.
    pub fn job(&self, format: &str, place: (&str, &str), mut rest: Value) -> Value {
        (rest["format"], rest["topic"], rest["part"]) =
            (json!(format), json!(self.scenario.topic(place.0)), json!(place.1));
        rest
    }

    pub fn encode<const N: usize>(&self, jobs: [Value; N]) -> [Vec<u8>; N] {
        self.decode(jobs).map(|bytes| serde_json::from_value(bytes).unwrap())
    }

    pub fn decode<const N: usize>(&self, jobs: [Value; N]) -> [Value; N] {
        let results = last_line(&self.script(&["convert", &Value::from(jobs.to_vec()).to_string()]).output());
        std::array::from_fn(|index| results[index].clone())
    }
}

/// Python's warnings come before it.
fn last_line(printed: &str) -> Value {
    serde_json::from_str(printed.lines().last().unwrap()).unwrap()
}
