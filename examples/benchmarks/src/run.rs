//! One case at one size through one way in: the work of a child process.

use std::io::{BufWriter, Write};
use std::pin::pin;
use std::process::{Command, Stdio};
use std::task::{self, Poll, Waker};

use streams_core::prelude::*;

use crate::app::App;
use crate::cases::{self, Case, Subject};
use crate::input::{Line, Load, Source};
use crate::meter::{self, Measure};
use crate::{pipeline, queries};

const BATCH: usize = 1000;

#[message(json)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Way {
    Kafka,
    Http,
    /// The test driver, with one commit for many records.
    Batch,
    /// The test driver, with one commit for each record.
    Driver,
    Local,
}

#[message(json)]
#[derive(Debug)]
pub struct Run {
    pub case: String,
    pub way: Way,
    pub load: Load,
    /// They name the broker and the topics, which hold the load already.
    #[serde(default)]
    pub settings: Vec<(String, String)>,
}

/// Makes the run that `json` describes. The measure is the last line of standard error, since `local` has the output.
pub fn here(json: &str) -> Result<()> {
    let mut run: Run = serde_json::from_str(json)?;
    let case = cases::named(&run.case)?;
    let chosen = matches!(case.subject, Subject::Topology(_)).then_some(("case", case.name));
    let settings = case.settings.iter().copied().chain(chosen);
    run.settings.extend(settings.map(|(name, value)| (name.to_owned(), value.to_owned())));
    let measure = match (case.subject, run.way) {
        (Subject::Pipeline(operator), _) => pipeline::run(&run, operator),
        (_, Way::Kafka | Way::Http) => run.on_kafka(case),
        (_, Way::Batch | Way::Driver) => run.in_driver(case),
        (_, Way::Local) => run.through_local(),
    }?;
    if meter::records() != run.load.stream_records() {
        return Err(format!("{} of {} records were processed", meter::records(), run.load.stream_records()).into());
    }
    eprintln!("{}", serde_json::to_string(&measure)?);
    Ok(())
}

impl Run {
    pub fn in_child(&self) -> Result<Measure> {
        let (mut command, json) = (Command::new(std::env::current_exe()?), serde_json::to_string(self)?);
        let output = command.args(["--run", &json]).stdout(Stdio::null()).output()?;
        let log = String::from_utf8_lossy(&output.stderr);
        let measure = serde_json::from_str(log.lines().last().unwrap_or_default());
        measure.map_err(|_| format!("--run '{json}' ended with {}:\n{log}", output.status).into())
    }

    fn config(&self) -> Config {
        self.settings.iter().fold(Config::default(), |config, (name, value)| config.set(name, value))
    }

    fn in_driver(&self, case: &Case) -> Result<Measure> {
        let lines: Vec<_> = self.load.lines().collect();
        let mut driver = TestDriver::<App>::with(self.config(), |_| {})?;
        for batch in lines.chunks(if self.way == Way::Batch || case.question.is_some() { BATCH } else { 1 }) {
            driver.batch(|driver| batch.iter().try_for_each(|line| send(line, driver)))?;
            driver.take(App::RESULTS)?;
        }
        if let Some(question) = case.question {
            return queries::of_driver(question, self.load, &mut driver);
        }
        driver.end_input()?;
        meter::stop(self.load.records)
    }

    fn through_local(&self) -> Result<Measure> {
        let file = tempfile::NamedTempFile::new()?;
        let mut records = BufWriter::new(&file);
        for Line { source, key, json } in self.load.lines() {
            let (topic, key) = (source.name(), serde_json::to_string(&key)?);
            writeln!(records, r#"{{"topic":"{topic}","key":{key},"value":{json}}}"#)?;
        }
        records.flush()?;
        if App::main_from(command(&["local", "--records", &file.path().to_string_lossy()], &self.settings))
            != ExitCode::SUCCESS
        {
            return Err("`local` failed".into());
        }
        meter::stop(self.load.records)
    }

    fn on_kafka(&self, case: &Case) -> Result<Measure> {
        let folder = tempfile::tempdir()?;
        let config = self.config().set("state.dir", folder.path().display()).set("num.stream.threads", 1);
        let streams = Streams::start::<App>(if self.way == Way::Http {
            config.set("http.address", "127.0.0.1:0")
        } else {
            config
        })?;
        self.await_end(&streams)?;
        let measure = match case.question {
            Some(question) => queries::of_streams(question, self.load, &streams),
            None => meter::stop(self.load.records),
        };
        streams.close()?;
        measure
    }

    /// Until all input is read, no topic lags, and no watermark has set off more work.
    fn await_end(&self, streams: &Streams) -> Result<()> {
        let (expected, mut before) = (self.load.stream_records(), None);
        let mut stopped = pin!(streams.stopped());
        loop {
            if let Poll::Ready(outcome) = stopped.as_mut().poll(&mut task::Context::from_waker(Waker::noop())) {
                return Ok(outcome?);
            }
            std::thread::sleep(millis(300));
            if meter::records() < expected {
                continue;
            }
            let consumed = streams.metric("streams_consumed_records_total", &[]);
            if std::mem::replace(&mut before, consumed) == consumed
                && streams.metric("streams_lag_offsets", &[]) == Some(0.0)
            {
                return Ok(());
            }
        }
    }
}

/// The arguments for an application's `main`.
pub fn command(words: &[&str], settings: &[(String, String)]) -> Vec<String> {
    let words = ["benchmarks"].iter().chain(words).map(|&word| word.to_owned());
    words.chain(settings.iter().map(|(name, value)| format!("--set={name}={value}"))).collect()
}

fn send(Line { source, key, json }: &Line, driver: &mut TestDriver<App>) -> Result<()> {
    let (key, value) = (key.as_deref().map(str::as_bytes), Some(json.as_bytes()));
    match source {
        Source::Items => driver.send_bytes(App::ITEMS, key, value),
        Source::Rows => driver.send_bytes(App::ROWS, key, value),
        Source::Events => driver.send_bytes(App::EVENTS, key, value),
    }
}
