//! Watermarks, and everything that waits for one.

mod finatra;
mod holds;
mod joins;
mod model;
mod overflow;
mod stores;
mod summaries;
mod timers;
mod watermarks;
mod windows;

use std::fmt::Debug;

use streams_core::prelude::*;

type Source = Input<String, i64>;
/// Results as text, so that one topology serves every test.
type Text = Stream<String, String>;
type Build = Box<dyn FnOnce(Source, Source) -> Text>;

#[topology(application_id = "time")]
struct App {
    #[topic("a")]
    a: Input<String, i64>,
    #[topic("b")]
    b: Input<String, i64>,
    #[topic("results")]
    results: Output<String, String>,
    build: Option<Build>,
}

impl Topology for App {
    fn build(self) -> Result<()> {
        self.build.ok_or("the test has no topology")?(self.a, self.b).to(self.results);
        Ok(())
    }
}

struct Rig(TestDriver<App>);

impl Rig {
    fn new(build: impl FnOnce(Source, Source) -> Text + 'static) -> Result<Self> {
        Self::with(Config::default(), build)
    }

    fn with(config: Config, build: impl FnOnce(Source, Source) -> Text + 'static) -> Result<Self> {
        TestDriver::with(config, |app: &mut App| app.build = Some(Box::new(build))).map(Self)
    }

    /// Sends to `a`, and returns what follows.
    fn a(&mut self, key: &str, value: i64, time: i64) -> Result<Vec<String>> {
        self.0.send_at(App::A, key, value, Timestamp(time))?;
        self.take()
    }

    fn b(&mut self, key: &str, value: i64, time: i64) -> Result<Vec<String>> {
        self.0.send_at(App::B, key, value, Timestamp(time))?;
        self.take()
    }

    /// Sends keys, values and times to `a`, as one backlog.
    fn backlog<K: Into<String>>(&mut self, records: impl IntoIterator<Item = (K, i64, i64)>) -> Result<Vec<String>> {
        let mut records = records.into_iter();
        self.0.batch(|driver| {
            records.try_for_each(|(key, value, time)| driver.send_at(App::A, key, value, Timestamp(time)))
        })?;
        self.take()
    }

    fn take(&mut self) -> Result<Vec<String>> {
        Ok(self.0.take(App::RESULTS)?.into_iter().map(|(key, value)| format!("{key} {value}")).collect())
    }
}

const NOTHING: [&str; 0] = [];

fn text<V: Debug + 'static>(results: Stream<String, V>) -> Text {
    results.map_values(|value| format!("{value:?}"))
}

/// As `key start..end value`.
fn windows<V: Debug + 'static>(results: Stream<Windowed<String>, V>) -> Text {
    text(results.select_key(|window, _| format!("{} {}..{}", window.key, window.start.0, window.end.0)))
}

fn labelled(label: &'static str, results: Text) -> Text {
    results.select_key(move |key, _| format!("{label} {key}"))
}

fn sorted(mut results: Vec<String>) -> Vec<String> {
    results.sort();
    results
}
