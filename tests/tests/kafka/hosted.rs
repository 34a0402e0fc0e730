//! Applications within this process, as a host program runs them: patterns, partitioners, pauses and listeners.

use std::collections::BTreeMap;
use std::sync::mpsc::{Receiver, Sender, channel};

use streams_core::prelude::*;
use streams_core::{Event, Listener, ResetTo, State};
use streams_tests::{Received, Scenario, Sent, wait_for, wait_until};
use tempfile::TempDir;

#[topology(application_id = "hosted")]
struct App {
    #[topic("{application.id}.in")]
    input: Input<String, String>,
    #[topic("{application.id}.counts")]
    counts: Output<String, i64>,
    #[topic("{application.id}.closed")]
    closed: Output<String, i64>,
    #[topic("{application.id}.copies")]
    copies: Output<String, String>,
    #[setting]
    reset: Option<ResetTo>,
    events: Option<Sender<Event>>,
}

impl Topology for App {
    fn build(self) -> Result<()> {
        let input = if let Some(place) = self.reset { self.input.reset_to(place) } else { self.input };
        input.stream().group_by_key().count("counts").updates().to(self.counts);
        let windowed = input.stream().group_by_key().windowed_by(Windows::tumbling(secs(10)).grace(secs(0)));
        windowed.count("windows").on_close().select_key(|window, _| window.key.clone()).to(self.closed);
        input.stream().to_partitions(self.copies, |_, value, count| 0..if value == "all" { count } else { 0 });
        Ok(())
    }

    fn listener(&self) -> Option<Listener> {
        self.events.clone().map(|events| Listener::new(move |event| drop(events.send(event))))
    }
}

struct Hosted {
    streams: Streams,
    events: Receiver<Event>,
    _disk: TempDir,
}

impl Hosted {
    fn start(scenario: &Scenario, settings: &[(&str, &str)]) -> Result<Self> {
        let (disk, (sender, events)) = (TempDir::new()?, channel());
        let config =
            Config::default().set("bootstrap.servers", &scenario.bootstrap).set("application.id", &scenario.id);
        let config = config.set("state.dir", disk.path().display()).set("num.stream.threads", 2);
        let config = settings.iter().fold(config, |config, (key, value)| config.set(key, value));
        let streams = Streams::start_with(config, |app: &mut App| app.events = Some(sender))?;
        Ok(Self { streams, events, _disk: disk })
    }

    /// The first event from now on that `pick` wants.
    fn hear<T>(&self, what: &str, mut pick: impl FnMut(Event) -> Option<T>) -> T {
        wait_for(what, || self.events.try_iter().find_map(&mut pick))
    }

    fn reach(&self, state: State) {
        let is_reached = |event| matches!(event, Event::StateChanged { to, .. } if to == state).then_some(());
        self.hear(&state.to_string(), is_reached);
    }
}

fn scenario() -> Scenario {
    let scenario = Scenario::shared();
    scenario.create(&["counts", "closed", "copies"], 3);
    scenario
}

/// One record for each of 12 keys.
fn round(second: i64) -> impl Iterator<Item = Sent> {
    (0..12).map(move |key| Sent { timestamp: Some(second * 1000), ..Sent::new(format!("k{key}"), "one") })
}

fn await_counts(scenario: &Scenario, topic: &str, count: i64) {
    let latest = |records: &[Received]| BTreeMap::from_iter(records.iter().map(|it| (it.key.clone(), it.number())));
    let mut reader = scenario.reader(topic);
    reader.until("the counts", |records| latest(records).values().filter(|it| **it >= count).count() == 12);
    assert_eq!(Vec::from_iter(latest(reader.all()).into_values()), [count; 12]);
}

#[test]
fn a_pattern_follows_topics_that_come_and_go() -> Result<()> {
    let (scenario, pattern) = (scenario(), [("topic.input", r"/{application.id}\.day-\d+/")]);
    let refusal = Hosted::start(&scenario, &pattern).err().unwrap().to_string();
    assert!(refusal.contains("no topic matches the input's pattern yet"), "{refusal}");

    scenario.create(&["day-1", "day-1-old"], 2);
    ["day-1", "day-1-old"].iter().for_each(|topic| scenario.produce(topic, round(1)));
    let instances = [Hosted::start(&scenario, &pattern)?, Hosted::start(&scenario, &pattern)?];
    await_counts(&scenario, "counts", 1);

    scenario.create(&["day-2"], 5);
    scenario.produce("day-2", round(2));
    await_counts(&scenario, "counts", 2);

    // Three of the five tasks go with it, and must not hold the watermark back.
    scenario.delete("day-2");
    scenario.produce("day-1", round(60));
    await_counts(&scenario, "counts", 3);
    await_counts(&scenario, "closed", 2);
    Ok(instances.into_iter().try_for_each(|instance| instance.streams.close())?)
}

#[test]
fn listed_topics_with_unequal_partition_counts_feed_one_state() -> Result<()> {
    let scenario = scenario();
    scenario.create(&["eu"], 2);
    scenario.create(&["us"], 3);
    ["eu", "us"].iter().for_each(|topic| scenario.produce(topic, round(1)));
    let hosted = Hosted::start(&scenario, &[("topic.input", "{application.id}.eu, {application.id}.us")])?;
    await_counts(&scenario, "counts", 2);

    scenario.produce("us", [Sent::new("a", "all")]);
    let mut partitions = Vec::from_iter(scenario.reader("copies").at_least(3).iter().map(|it| it.partition));
    partitions.sort_unstable();
    assert_eq!(partitions, [0, 1, 2]);
    Ok(hosted.streams.close()?)
}

#[test]
fn a_paused_instance_keeps_its_tasks_and_listeners_hear_of_it() -> Result<()> {
    let (scenario, settings) = (scenario(), [("reset", "latest"), ("num.standby.replicas", "1")]);
    scenario.create(&["in"], 2);
    scenario.produce("in", round(1));
    let first = Hosted::start(&scenario, &settings)?;
    first.reach(State::Running);
    scenario.produce("in", round(2));
    await_counts(&scenario, "counts", 1);

    first.streams.pause();
    first.reach(State::Paused);
    assert!(first.streams.is_ready());
    scenario.produce("in", round(3));
    // A second instance takes a task over, and processes that one alone.
    let second = Hosted::start(&scenario, &settings)?;
    let store = second.hear("a standby", |event| if let Event::StandbyAdvanced(it) = event { Some(it) } else { None });
    assert!(store.offset > 0, "{store:?}");
    let moved = second.hear("a restore", |event| if let Event::RestoreEnded(it) = event { Some(it) } else { None });
    assert_eq!(moved.offset, moved.end);
    wait_until("the second instance's work", || scenario.committed("in") > 24);
    wait_until("the pause", || first.streams.state() == State::Paused);
    assert!(scenario.committed("in") < 36);

    first.streams.resume();
    await_counts(&scenario, "counts", 2);
    second.streams.close()?;
    first.streams.clone().close()?;
    first.reach(State::Stopped);
    Ok(())
}
