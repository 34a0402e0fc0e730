//! Record choice, schedules, and state across restarts.

use streams_core::prelude::*;

#[state_store(name = "totals", in_memory)]
struct Totals(KeyValueStore<String, i64>);

/// Forwards each key's running total, and reports its schedules' calls.
#[processor(input = (String, i64), output = (String, i64), keeps_key)]
struct Sum {
    #[store]
    totals: Totals,
    #[output]
    ticks: Output<String, i64>,
}

impl Processor for Sum {
    fn init(&mut self, cx: &mut Context<Self>) -> Result<()> {
        cx.schedule(secs(10), Clock::Stream, |sum, time, cx| sum.tick("stream", time, cx));
        if cx.partition() == 0 {
            cx.schedule(secs(60), Clock::Wall, |sum, time, cx| sum.tick("wall", time, cx));
        }
        Ok(())
    }

    fn process(&mut self, record: Record<String, i64>, cx: &mut Context<Self>) -> Result<()> {
        let total = self.totals.update(&record.key, |total| {
            *total += record.value;
            *total
        })?;
        cx.forward(if record.key == "liar" { "other".into() } else { record.key }, total);
        Ok(())
    }
}

impl Sum {
    fn tick(&self, clock: &str, time: Timestamp, cx: &mut Context<Self>) -> Result<()> {
        cx.send(self.ticks, clock.into(), time.0);
        Ok(())
    }
}

#[topology(application_id = "tasks")]
struct App {
    #[topic("b")]
    b: Input<String, i64>,
    #[topic("a")]
    a: Input<String, i64>,
    #[topic("totals")]
    totals: Output<String, i64>,
    #[topic("ticks")]
    ticks: Output<String, i64>,
    #[setting(default = false)]
    one_key: bool,
}

impl Topology for App {
    fn build(self) -> Result<()> {
        let mut both = self.b.stream().merge(self.a.stream());
        if self.one_key {
            both = both.select_key(|_, _| "all".to_owned());
        }
        both.apply("sum", Sum::supplier(self.ticks)).to(self.totals);
        Ok(())
    }
}

fn values(driver: &mut TestDriver<App>, topic: streams_core::Topic<App, Output<String, i64>>) -> Result<Vec<i64>> {
    Ok(driver.take(topic)?.into_iter().map(|(_, value)| value).collect())
}

#[test]
fn the_earliest_record_goes_first_and_ties_go_by_topic_name() -> Result<()> {
    let mut driver = TestDriver::<App>::new()?;
    driver.batch(|driver| {
        driver.send_at(App::B, "k", 1, Timestamp(10))?;
        driver.send_at(App::B, "k", 1000, Timestamp(30))?;
        driver.send_at(App::A, "k", 10, Timestamp(20))?;
        driver.send_at(App::A, "k", 100, Timestamp(30))
    })?;
    assert_eq!(values(&mut driver, App::TOTALS)?, [1, 11, 111, 1111]);
    Ok(())
}

#[test]
fn stream_schedules_do_not_depend_on_batching_or_restarts() -> Result<()> {
    let times = [1_000, 9_999, 10_000, 5_000, 47_000, 49_000, 50_000].map(Timestamp);
    let (mut batched, mut restarted) = (TestDriver::<App>::new()?, TestDriver::<App>::new()?);
    batched.batch(|driver| times.iter().try_for_each(|time| driver.send_at(App::A, "k", 1, *time)))?;
    for time in times {
        restarted.send_at(App::A, "k", 1, time)?;
        restarted.restart()?;
    }
    for driver in [&mut batched, &mut restarted] {
        assert_eq!(values(driver, App::TICKS)?, [1_000, 10_000, 47_000, 50_000]);
        assert_eq!(driver.get::<Totals>("k")?, Some(7));
    }
    Ok(())
}

#[test]
fn a_wall_schedule_keeps_its_deadline_and_phase() -> Result<()> {
    let mut driver = TestDriver::<App>::new()?;
    let start = driver.now().0;
    for step in [40, 19, 1, 150, 29, 1] {
        driver.advance(secs(step))?;
        driver.restart()?;
    }
    assert_eq!(values(&mut driver, App::TICKS)?, [start + 60_000, start + 210_000, start + 240_000]);
    Ok(())
}

#[test]
fn a_changed_key_is_repartitioned_before_a_store() -> Result<()> {
    let mut driver = TestDriver::<App>::with(Config::default().set("one_key", true), |_| {})?;
    for key in ["a", "b", "c", "d", "e", "f"] {
        driver.send(App::A, key, 1)?;
    }
    assert_eq!(values(&mut driver, App::TOTALS)?, [1, 2, 3, 4, 5, 6]);
    Ok(())
}

#[test]
fn the_driver_catches_a_false_keeps_key() -> Result<()> {
    let error = TestDriver::<App>::new()?.send(App::A, "liar", 1).unwrap_err().to_string();
    assert!(error.ends_with("in `sum`: it is declared with `keeps_key`, but forwarded another key"), "{error}");
    Ok(())
}

#[topology(application_id = "mistakes")]
struct Mistakes {
    #[topic("input")]
    input: Input<String, i64>,
    #[topic("ticks")]
    ticks: Output<String, i64>,
}

impl Topology for Mistakes {
    fn build(self) -> Result<()> {
        let once = self.input.stream().apply("sum", Sum::supplier(self.ticks));
        once.apply("sum", Sum::supplier(self.ticks)).to(self.ticks);
        Ok(())
    }
}

#[test]
fn mistakes_in_a_topology_are_reported_together() {
    let started =
        TestDriver::<Mistakes>::with(Config::default().set("comit.interval.ms", 5).set("topic.input", "a b"), |_| {});
    let error = started.err().expect("it must not start").to_string();
    for part in
        ["`a b` is not a valid topic name", "two operators are named `sum`", "did you mean `commit.interval.ms`"]
    {
        assert!(error.contains(part), "{error}");
    }
}
