//! The word-count example's Thrift service, asked by a Java client that Thrift's own compiler generates.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::Command;

use streams_tests::{Http, Launch, Process, Scenario, Sent, kafka_script, succeed};
use tempfile::TempDir;

use crate::queries::await_sharing;

struct Client {
    classpath: String,
    _classes: TempDir,
}

impl Client {
    fn build() -> Self {
        let (package, classes) = (Path::new(env!("CARGO_MANIFEST_DIR")), TempDir::new().unwrap());
        let version = succeed(Command::new("thrift").arg("--version")).split_whitespace().last().unwrap().to_owned();
        let jar = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("libthrift-{version}.jar"));
        if !jar.exists() {
            let artifact = format!("-Dartifact=org.apache.thrift:libthrift:{version}");
            let folder = concat!("-DoutputDirectory=", env!("CARGO_TARGET_TMPDIR"));
            succeed(Command::new("mvn").args(["-B", "-q", "dependency:copy", &artifact, folder]));
        }
        let definition = package.join("../examples/word-count/word-count.thrift");
        let generator = ["--gen", "java:generated_annotations=suppress", "-out"];
        succeed(Command::new("thrift").args(generator).arg(classes.path()).arg(definition));
        // Kafka's jars supply the logging that libthrift needs.
        let logging = succeed(kafka_script().arg("classpath"));
        let classpath = format!("{}:{}:{}", classes.path().display(), jar.display(), logging.trim());
        let mut javac = Command::new("javac");
        javac.args(["-J-XX:TieredStopAtLevel=1", "-proc:none", "-cp", &classpath, "-d"]).arg(classes.path());
        succeed(javac.arg(package.join("tests/kafka/java/Ask.java")));
        Self { classpath, _classes: classes }
    }

    fn ask(&self, server: &Process, words: &[&str]) -> Vec<String> {
        let address = server.logged_after("serving Thrift on ");
        let mut java = Command::new("java");
        java.args(["-XX:TieredStopAtLevel=1", "-cp", &self.classpath, "Ask", address.rsplit(':').next().unwrap()]);
        succeed(java.args(words)).lines().map(String::from).collect()
    }
}

fn launch(scenario: &Scenario, disk: &str) -> Launch {
    let topics = scenario.example("word-count", disk).set("topic.lines", scenario.topic("in"));
    topics.set("topic.counts", scenario.topic("out")).set("thrift.address", "127.0.0.1:0")
}

#[test]
fn each_shard_answers_for_its_own_words_and_names_the_owner_of_the_rest() {
    let (scenario, client) = (Scenario::shared(), Client::build());
    scenario.create(&["in", "out"], 2);
    let shards = [0, 1].map(|shard| {
        let launch = launch(&scenario, &shard.to_string()).set("static.shards", 2).set("static.shard", shard);
        launch.set("num.standby.replicas", 1).set("http.address", "127.0.0.1:0").start()
    });
    let servers = shards.each_ref().map(Http::of);
    await_sharing(&servers);
    scenario.produce("in", [Sent::new("", "a b c d e f a b c a")]);
    scenario.reader("out").at_least(10);

    // A client that is not framed loses only its own connection.
    let mut unframed = TcpStream::connect(shards[0].logged_after("serving Thrift on ")).unwrap();
    unframed.write_all(&[0x80, 1, 0, 1]).unwrap();
    assert_eq!(unframed.read(&mut [0]).unwrap(), 0);

    let answers = shards.each_ref().map(|shard| client.ask(shard, &["a", "b", "c", "d", "e", "f", "unseen"]));
    for (word, count) in ["3", "2", "2", "1", "1", "1", "0"].into_iter().enumerate() {
        let owner = answers.iter().position(|it| it[word] == count).unwrap_or_else(|| panic!("{answers:?}"));
        let [at, other_at] = [owner, 1 - owner].map(|shard| format!("shard {shard} at {}", servers[shard].address));
        assert_eq!(answers[1 - owner][word], format!("the partition is on {at}; a standby is on {other_at}"));
    }
    shards.into_iter().for_each(Process::stop);
}

#[test]
fn a_service_that_cannot_start_stops_the_application() {
    let (scenario, taken) = (Scenario::shared(), TcpListener::bind("127.0.0.1:0").unwrap());
    scenario.create(&["in", "out"], 1);
    let process = launch(&scenario, "disk").set("thrift.address", taken.local_addr().unwrap()).start();
    process.assert_fails_with(&["cannot serve Thrift", "`thrift.address`"]);
}
