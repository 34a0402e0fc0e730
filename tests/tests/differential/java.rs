//! Runs scenarios in Kafka Streams' `TopologyTestDriver`.

use std::fs;
use std::path::Path;
use std::process::Command;

use streams_tests::succeed;

use crate::history::{History, Message};

/// The output of each scenario for its history, with caching off.
pub fn run<'a>(runs: impl Iterator<Item = (&'a str, &'a History)>) -> Vec<Vec<Message>> {
    let (package, folder) = (Path::new(env!("CARGO_MANIFEST_DIR")), tempfile::tempdir().unwrap());
    let (input, output) = (folder.path().join("input.json"), folder.path().join("output.json"));
    fs::write(&input, serde_json::to_vec(&runs.collect::<Vec<_>>()).unwrap()).unwrap();

    let jars = succeed(Command::new(package.join("../tools/kafka/kafka")).arg("classpath"));
    let classpath = format!("{}:{}", folder.path().display(), jars.trim());
    let sources = fs::read_dir(package.join("tests/differential/java")).unwrap().map(|entry| entry.unwrap().path());
    // Both programs end before the optimizing compiler would pay.
    let mut javac = Command::new("javac");
    javac.args(["-J-XX:TieredStopAtLevel=1", "-proc:none", "-cp", &classpath, "-d"]).arg(folder.path());
    succeed(javac.args(sources));
    let mut java = Command::new("java");
    java.args(["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Dorg.slf4j.simpleLogger.defaultLogLevel=error"]);
    succeed(java.args(["-cp", &classpath, "Differential"]).arg(&input).arg(&output).arg(folder.path()));
    serde_json::from_slice(&fs::read(output).unwrap()).unwrap()
}
