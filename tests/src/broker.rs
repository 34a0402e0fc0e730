//! A broker of a test's own, to harm or to configure.

use std::process::{Command, Stdio};

use crate::process::Signal;

/// The script that starts brokers and runs Kafka's stock tools.
pub fn kafka_script() -> Command {
    Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../tools/kafka/kafka"))
}

/// Runs a program of `tests/kafka/java` from its source, with Kafka's jars.
pub fn java_program(name: &str) -> Command {
    let (jars, mut java) = (crate::succeed(kafka_script().arg("classpath")), Command::new("java"));
    java.args(["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Dorg.slf4j.simpleLogger.defaultLogLevel=error"]);
    java.args(["-cp", jars.trim(), &format!("{}/tests/kafka/java/{name}.java", env!("CARGO_MANIFEST_DIR"))]);
    java
}

/// Stopped, and its data deleted, when dropped.
pub struct PrivateBroker {
    /// Its `host:port`.
    pub address: String,
}

impl PrivateBroker {
    /// Starts a broker, with these lines added to its `server.properties`.
    pub fn start(properties: &str) -> Self {
        Self::start_on("free", properties)
    }

    pub(crate) fn start_on(port: &str, properties: &str) -> Self {
        Self { address: run(light_script().args(["start", port]).env("BROKER_PROPERTIES", properties)) }
    }

    pub(crate) fn revive(&self) {
        run(light_script().args(["revive", self.port()]));
    }

    /// Starts a broker, with these of the variables that the script knows.
    pub fn start_with(variables: &[(&str, String)]) -> Self {
        Self { address: run(kafka_script().args(["start", "free"]).envs(variables.iter().cloned())) }
    }

    /// Freezes or thaws it, for example.
    pub fn signal(&self, signal: Signal) {
        signal.send(run(kafka_script().args(["pid", self.port()])).parse().unwrap());
    }

    fn port(&self) -> &str {
        self.address.rsplit(':').next().unwrap()
    }
}

impl Drop for PrivateBroker {
    fn drop(&mut self) {
        if !kafka_script().args(["stop", self.port()]).status().is_ok_and(|status| status.success()) {
            eprintln!("could not stop the broker at {}", self.address);
        }
    }
}

/// A broker that lives for one test would spend most of its time in Java's optimising compiler.
fn light_script() -> Command {
    let mut script = kafka_script();
    script.env("JDK_JAVA_OPTIONS", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC");
    script
}

fn run(command: &mut Command) -> String {
    let output = command.stderr(Stdio::inherit()).output().unwrap();
    assert!(output.status.success(), "{command:?} failed");
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}
