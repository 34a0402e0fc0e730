//! Runs a pipeline from JSON, with a case's operators between a source and an emitter of Kafka.

use std::io::{BufWriter, Write};
use std::process::Command;
use std::thread;

use serde_json::{Value, json};
use streams_core::prelude::*;
use streams_tests::{component, pipeline, pipeline_file};

use crate::meter::{self, Measure};
use crate::run::{Run, Way, command};

/// A built-in operator's name, and its settings as JSON.
pub type Operator = (&'static str, &'static str);

/// Counts the messages that pass.
#[processor(input = ((), Vec<u8>), output = ((), Vec<u8>), name = "meter", version = "1")]
struct Meter {
    /// Whether they are results.
    #[setting]
    results: bool,
}

impl Processor for Meter {
    fn process(&mut self, record: Record<(), Vec<u8>>, cx: &mut Context<Self>) -> Result<()> {
        if self.results {
            meter::count_result()
        } else {
            meter::count_record()
        }
        cx.forward_record(record);
        Ok(())
    }
}

pub fn run(run: &Run, operator: Option<Operator>) -> Result<Measure> {
    let (file, folder) = (pipeline_file(&definition(run, operator)?), tempfile::tempdir()?);
    let mut settings: Vec<_> = run.settings.iter().filter(|(name, _)| !name.starts_with("topic.")).cloned().collect();
    settings.push(("pipeline.file".into(), file.path().display().to_string()));
    let status = if run.way == Way::Local {
        let path = folder.path().join("items.jsonl");
        let mut lines = BufWriter::new(std::fs::File::create(&path)?);
        run.load.lines().try_for_each(|line| writeln!(lines, "{}", line.json))?;
        lines.flush()?;
        Pipelines::main_from(command(&["local", "--input", &path.to_string_lossy()], &settings))
    } else {
        settings.push(("state.dir".into(), folder.path().display().to_string()));
        settings.push(("num.stream.threads".into(), "1".into()));
        let records = run.load.records;
        thread::spawn(move || stop_after(records));
        Pipelines::main_from(command(&["run"], &settings))
    };
    if status == ExitCode::SUCCESS { meter::stop(run.load.records) } else { Err("the pipeline failed".into()) }
}

/// A pipeline has no handle. It finishes what it has read when this process is told to stop.
fn stop_after(records: usize) {
    while meter::records() < records {
        thread::sleep(millis(50));
    }
    let own = std::process::id();
    Command::new("sh").args(["-c", &format!("kill {own}")]).status().expect("there is a shell");
}

fn definition(run: &Run, operator: Option<Operator>) -> Result<Value> {
    let setting = |name: &str, in_local: &str| {
        run.settings.iter().find(|(given, _)| given == name).map_or(in_local, |(_, value)| value).to_owned()
    };
    let (id, broker) = (setting("application.id", "benchmarks"), setting("bootstrap.servers", "embedded.invalid:9092"));
    let source = json!({"kafka.consumer.topic": setting("topic.items", "items"), "kafka.consumer.groupId": id,
                        "kafka.consumer.autoOffsetReset": "smallest"});
    let mut parts = vec![("kafkaSource", source), ("meter", json!({"results": "false"}))];
    if let Some((name, settings)) = operator {
        parts.push((name, serde_json::from_str(settings)?));
    }
    parts.push(("meter", json!({"results": "true"})));
    parts.push((
        "kafkaEmitter",
        json!({"clientId": id, "topic": format!("{id}.results"), "metadataBrokerList": broker}),
    ));
    let queues: Vec<_> =
        (0..=parts.len()).map(|at| if at % parts.len() == 0 { String::new() } else { format!("q{at}") }).collect();
    let link = |(at, (name, settings)): (usize, (&str, Value))| {
        component(&format!("c{at}"), name, [&queues[at], &queues[at + 1]], settings)
    };
    Ok(pipeline("benchmarks", &Vec::from_iter(parts.into_iter().enumerate().map(link))))
}
