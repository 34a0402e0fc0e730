//! Pausing an application, and listening to it.

use std::sync::mpsc::{Receiver, Sender, channel};

use streams_core::prelude::*;
use streams_core::{Event, Listener, State};

#[state_store(name = "counts")]
struct Counts(KeyValueStore<String, i64>);

#[processor(input = (String, i64), output = (String, i64))]
struct Tick;

impl Processor for Tick {
    fn init(&mut self, cx: &mut Context<Self>) -> Result<()> {
        cx.schedule(secs(60), Clock::Wall, |_, _, cx| {
            cx.forward("tick".into(), 0);
            Ok(())
        });
        Ok(())
    }

    fn process(&mut self, _: Record<String, i64>, _: &mut Context<Self>) -> Result<()> {
        Ok(())
    }
}

#[topology(application_id = "control")]
struct App {
    #[topic("in")]
    input: Input<String, i64>,
    #[topic("out")]
    output: Output<String, i64>,
    events: Option<Sender<Event>>,
}

impl Topology for App {
    fn build(self) -> Result<()> {
        self.input.stream().group_by_key().count(Counts::store()).updates().to(self.output);
        self.input.stream().apply("tick", Tick::supplier()).to(self.output);
        Ok(())
    }

    fn listener(&self) -> Option<Listener> {
        self.events.clone().map(|events| Listener::new(move |event| events.send(event).unwrap()))
    }
}

fn listened_to() -> Result<(TestDriver<App>, Receiver<Event>)> {
    let (sender, events) = channel();
    Ok((TestDriver::with(Config::default(), |app: &mut App| app.events = Some(sender))?, events))
}

fn states(events: &Receiver<Event>) -> Vec<(State, State)> {
    let change = |event| if let Event::StateChanged { from, to } = event { Some((from, to)) } else { None };
    events.try_iter().filter_map(change).collect()
}

#[test]
fn a_pause_holds_records_and_schedules_back_and_loses_none() -> Result<()> {
    let (mut driver, events) = listened_to()?;
    driver.send(App::INPUT, "a", 0)?;
    driver.take(App::OUTPUT)?;
    driver.pause()?;
    driver.pause()?;
    (0..1100).try_for_each(|_| driver.send(App::INPUT, "a", 0))?;
    driver.advance(secs(60))?;
    driver.restart()?;
    assert_eq!(driver.take(App::OUTPUT)?, []);
    let counts = driver.query::<Counts>()?;
    assert_eq!(driver.wait(counts.get("a"))?, Some(1));
    assert_eq!(driver.metric("streams_state", &[("state", "paused")]), Some(1.0));
    assert!(driver.end_input().unwrap_err().to_string().contains("`resume`"));

    driver.resume()?;
    assert_eq!(driver.get::<Counts>("a")?, Some(1101));
    assert_eq!(driver.take(App::OUTPUT)?.iter().filter(|(key, _)| key == "tick").count(), 3);
    let expected =
        [(State::Starting, State::Running), (State::Running, State::Paused), (State::Paused, State::Running)];
    assert_eq!(states(&events), expected);
    Ok(())
}

#[test]
fn each_restore_starts_advances_and_ends() -> Result<()> {
    let (mut driver, events) = listened_to()?;
    (0..3).try_for_each(|_| driver.send(App::INPUT, "a", 0))?;
    events.try_iter().for_each(drop);
    driver.restart()?;
    let mut by_partition = [const { Vec::new() }; 3];
    for event in events.try_iter() {
        let (step, restore) = match event {
            Event::RestoreStarted(restore) => ("started", restore),
            Event::RestoreAdvanced(restore) => ("advanced", restore),
            Event::RestoreEnded(restore) => ("ended", restore),
            other => panic!("{other:?}"),
        };
        assert_eq!(&*restore.store, "counts");
        by_partition[restore.partition as usize].push((step, restore.offset, restore.end));
    }
    by_partition.sort_by_key(Vec::len);
    assert_eq!(by_partition[0], [("started", 0, 0), ("ended", 0, 0)]);
    // Each of the three commits has a record and a marker.
    assert_eq!(by_partition[2], [("started", 0, 6), ("advanced", 6, 6), ("ended", 6, 6)]);
    Ok(())
}

#[test]
fn a_listener_that_panics_changes_nothing() -> Result<()> {
    let (mut driver, events) = listened_to()?;
    drop(events);
    driver.restart()?;
    driver.send(App::INPUT, "a", 0)?;
    assert_eq!(driver.get::<Counts>("a")?, Some(1));
    Ok(())
}
