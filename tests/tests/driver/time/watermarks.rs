use super::*;

const MINUTE: i64 = 60_000;

fn minutes() -> Windows {
    Windows::tumbling(secs(60)).grace(secs(0))
}

fn by_key(input: Source) -> Text {
    windows(input.stream().group_by_key().windowed_by(minutes()).count("counts").on_close())
}

fn regrouped(stream: Stream<String, i64>) -> Text {
    let counts = stream.group_by(|_, _| "all".to_owned()).windowed_by(minutes()).count("counts");
    windows(counts.on_close().merge(counts.late()))
}

#[test]
fn idle_input_closes_a_window_once_but_only_if_asked_to() -> Result<()> {
    for (timeout, expected) in [(Some(5000), &["k 0..60000 3"][..]), (None, &[])] {
        let config =
            timeout.into_iter().fold(Config::default(), |config, ms| config.set("watermark.idle.timeout.ms", ms));
        let mut rig = Rig::with(config, |a, _| by_key(a))?;
        rig.backlog([("k", 0, 1000), ("k", 0, 2000), ("k", 0, 30_000)])?;
        rig.0.advance(secs(29))?;
        assert_eq!(rig.take()?, NOTHING);
        rig.0.advance(secs(5))?;
        assert_eq!(rig.take()?, expected);
        rig.0.restart()?;
        rig.0.advance(secs(600))?;
        assert_eq!(rig.take()?, NOTHING);
    }
    Ok(())
}

#[test]
fn a_backlog_is_not_idleness_however_long_it_has_waited() -> Result<()> {
    let mut rig = Rig::with(Config::default().set("watermark.idle.timeout.ms", 5000), |a, _| regrouped(a.stream()))?;
    rig.a("k", 0, 1000)?;
    rig.0.batch(|driver| {
        (0..5000).try_for_each(|index| driver.send_at(App::A, "k", 0, Timestamp(2000 + index)))?;
        driver.advance(secs(600))
    })?;
    assert_eq!(rig.take()?, NOTHING);
    rig.0.advance(secs(60))?;
    assert_eq!(rig.take()?, ["all 0..60000 5001"]);
    Ok(())
}

#[test]
fn a_record_from_the_far_future_stops_the_application_before_time_moves() -> Result<()> {
    const YEAR_2099: i64 = 4_070_908_800_000;
    let mut rig = Rig::new(|a, _| by_key(a))?;
    rig.a("k", 0, 1000)?;
    let error = rig.a("k", 0, YEAR_2099).unwrap_err().to_string();
    assert!(
        error.contains("topic `a`") && error.contains("offset 1") && error.contains("`timestamp.max.ahead.ms`"),
        "{error}"
    );
    assert_eq!(rig.take()?, NOTHING);

    let mut rig = Rig::with(Config::default().set("timestamp.max.ahead.ms", u64::MAX), |a, _| by_key(a))?;
    assert_eq!(rig.backlog([("k", 0, 1000), ("k", 0, YEAR_2099)])?, ["k 0..60000 1"]);
    Ok(())
}

#[test]
fn idle_partitions_do_not_hold_the_watermark_back_even_after_a_restart() -> Result<()> {
    let mut rig = Rig::new(|a, _| regrouped(a.stream()))?;
    assert_eq!(rig.backlog(["x", "y", "z", "w"].map(|key| (key, 0, 1000)))?, NOTHING);
    assert_eq!(rig.a("x", 0, MINUTE)?, ["all 0..60000 4"]);
    rig.0.restart()?;
    assert_eq!(rig.a("y", 0, 2 * MINUTE)?, ["all 60000..120000 1"]);
    Ok(())
}

#[test]
fn results_held_in_a_cache_are_not_late_downstream() -> Result<()> {
    let mut rig = Rig::new(|a, _| {
        let totals =
            a.stream().select_key(|_, value| value.to_string()).repartition("spread").group_by_key().count("seen");
        let counts = totals.updates().group_by_key().windowed_by(minutes()).count("counts");
        windows(counts.on_close()).merge(labelled("late", windows(counts.late())))
    })?;
    let closed = sorted(rig.backlog((0..4).map(|minute| ("k", minute, minute * MINUTE)))?);
    assert_eq!(closed, ["0 0..60000 1", "1 60000..120000 1", "2 120000..180000 1"]);
    Ok(())
}

#[test]
fn a_rule_can_keep_the_watermark_behind_and_a_payload_can_give_the_time() -> Result<()> {
    let mut rig =
        Rig::new(|a, _| by_key(a.timed_by(|time| Timestamp(*time)).with_watermark(|_, time| time - secs(10))))?;
    assert_eq!(rig.backlog([("k", 5000, 0), ("k", 69_998, 0), ("k", 6000, 0)])?, NOTHING);
    assert_eq!(rig.a("k", 69_999, 0)?, ["k 0..60000 2"]);
    assert!(rig.a("k", -1, 0).unwrap_err().to_string().contains("its time, -1, is before 1970"));
    Ok(())
}

#[message(json)]
struct Reading {
    at: Option<i64>,
}

impl Reading {
    fn time(&self) -> Option<Timestamp> {
        self.at.map(Timestamp)
    }
}

#[topology(application_id = "readings")]
struct Readings {
    #[topic("readings", timestamp = Reading::time)]
    readings: Input<String, Reading>,
    #[topic("copies")]
    copies: Output<String, Reading>,
}

impl Topology for Readings {
    fn build(self) -> Result<()> {
        self.readings.stream().to(self.copies);
        Ok(())
    }
}

#[test]
fn a_topic_can_name_the_function_that_finds_its_times() -> Result<()> {
    let mut driver = TestDriver::<Readings>::new()?;
    [Some(7), None]
        .into_iter()
        .try_for_each(|at| driver.send_at(Readings::READINGS, "k", Reading { at }, Timestamp(99)))?;
    assert_eq!(Vec::from_iter(driver.take_records(Readings::COPIES)?.iter().map(|copy| copy.timestamp.0)), [7, 99]);
    Ok(())
}

#[test]
fn a_task_that_reads_its_own_repartition_does_not_wait_for_itself() -> Result<()> {
    for hops in [1, 2] {
        let mut rig = Rig::new(move |a, _| {
            let counts = |stream: Stream<String, i64>, name: &'static str| {
                let counts = stream.group_by_key().windowed_by(minutes()).count(name).on_close();
                counts.map(move |_, count| (name.to_owned(), count.to_string()))
            };
            let moved = (1..hops).fold(a.stream(), |stream, _| stream.repartition("through-another-task"));
            counts(a.stream(), "each").merge(counts(moved.select_key(|_, _| "any".to_owned()), "all"))
        })?;
        for time in [1, 2, 60_000] {
            rig.0.restart()?;
            rig.0.send_at(App::A, "k", 1, Timestamp(time))?;
        }
        assert_eq!(rig.0.take(App::RESULTS)?, [("each".into(), "2".into()), ("all".into(), "2".into())]);
        rig.0.end_input()?;
        assert_eq!(rig.0.take(App::RESULTS)?, [("each".into(), "1".into()), ("all".into(), "1".into())]);
    }
    Ok(())
}

#[test]
fn a_stream_joined_with_itself_by_another_key_stops_waiting() -> Result<()> {
    let mut rig = Rig::new(|a, _| {
        let (window, next) = (JoinWindow::within(secs(1)).grace(secs(0)), a.stream().select_key(|_, n| n.to_string()));
        a.stream().left_join_within("pairs", next, window, |own, other| format!("{own} {other:?}"))
    })?;
    rig.0.send_at(App::A, "k", 1, Timestamp(1))?;
    rig.0.send_at(App::A, "k", 2, Timestamp(5000))?;
    assert_eq!(rig.0.take(App::RESULTS)?, [("k".into(), "1 None".into())]);
    Ok(())
}
