use super::*;

/// A positive value sets the key's timer for that time, zero cancels it, and a negative one waits on the wall clock.
#[processor(input = (i32, (String, i64)), output = (String, i64), timer = String)]
struct Alarms;

impl Processor for Alarms {
    fn process(&mut self, record: Record<i32, (String, i64)>, cx: &mut Context<Self>) -> Result<()> {
        let (key, value) = record.value;
        match value {
            0 => cx.cancel_timer(&key),
            at @ 1.. => cx.set_timer(key, Clock::Stream, Timestamp(at)),
            wait => cx.set_timer(key, Clock::Wall, cx.now(Clock::Wall) + millis(wait.unsigned_abs())),
        }
        Ok(())
    }

    fn on_timer(&mut self, key: String, at: Timestamp, cx: &mut Context<Self>) -> Result<()> {
        if key == "again" {
            cx.set_timer(key.clone(), Clock::Stream, at + millis(10));
        }
        cx.forward(key, at.0 % 1_000_000);
        Ok(())
    }
}

/// One task has every key, and so one order.
fn alarms() -> Result<Rig> {
    Rig::new(|a, _| text(a.stream().map(|key, value| (0, (key, value))).apply("alarms", Alarms::supplier())))
}

#[test]
fn timers_fire_by_time_and_then_by_key_once_the_watermark_reaches_them() -> Result<()> {
    let mut rig = alarms()?;
    rig.backlog([
        ("c", 50, 1),
        ("b", 60, 1),
        ("a", 60, 1),
        ("moved", 10, 1),
        ("moved", 70, 1),
        ("gone", 20, 1),
        ("gone", 0, 1),
    ])?;
    rig.0.restart()?;
    assert_eq!(rig.a("x", 0, 50)?, NOTHING);
    assert_eq!(rig.a("x", 0, 61)?, ["c 50", "a 60", "b 60"]);
    assert_eq!(rig.a("behind", 5, 61)?, ["behind 5"]);
    rig.0.restart()?;
    assert_eq!(rig.a("x", 0, 1000)?, ["moved 70"]);
    Ok(())
}

#[test]
fn wall_clock_timers_survive_a_restart_and_fire_without_input() -> Result<()> {
    let mut rig = alarms()?;
    rig.backlog([("later", -9000, 1), ("soon", -5000, 1)])?;
    rig.0.restart()?;
    rig.0.advance(millis(4999))?;
    assert_eq!(rig.take()?, NOTHING);
    rig.0.advance(millis(1))?;
    assert_eq!(rig.take()?, ["soon 805000"]);
    rig.0.advance(secs(60))?;
    assert_eq!(rig.take()?, ["later 809000"]);
    Ok(())
}

#[test]
fn many_timers_all_fire_and_one_that_repeats_stops_with_the_input() -> Result<()> {
    let mut rig = alarms()?;
    rig.backlog((0..1000).map(|index| (format!("t{index:03}"), 20, 1)).chain([("again".to_owned(), 100, 1)]))?;
    assert_eq!(rig.a("x", 0, 21)?, Vec::from_iter((0..1000).map(|index| format!("t{index:03} 20"))));
    assert_eq!(rig.a("x", 0, 115)?, ["again 100", "again 110"]);
    rig.0.end_input()?;
    assert_eq!(rig.take()?, ["again 120"]);
    Ok(())
}

#[processor(input = (String, i64), output = (String, i64), watermark)]
struct Hooks {
    #[store]
    totals: KeyValueStore<String, i64>,
}

impl Processor for Hooks {
    fn process(&mut self, record: Record<String, i64>, _: &mut Context<Self>) -> Result<()> {
        self.totals.put(record.key.clone(), self.totals.get_or_default(&record.key)? + record.value)
    }

    fn on_watermark(&mut self, time: Timestamp, cx: &mut Context<Self>) -> Result<()> {
        assert_eq!(cx.watermark(), time);
        cx.forward("watermark".into(), time.0);
        Ok(())
    }

    fn on_flush(&mut self, cx: &mut Context<Self>) -> Result<()> {
        for change in self.totals.changes() {
            let (key, total) = change?;
            cx.forward(key, total.unwrap_or_default());
        }
        Ok(())
    }
}

#[test]
fn the_watermark_only_rises_and_a_flush_lists_each_change_once() -> Result<()> {
    let mut rig = Rig::new(|a, _| text(a.stream().apply("hooks", Hooks::supplier())))?;
    let results = rig.backlog([("k", 1, 100_000), ("k", 2, 200_000), ("k", 4, 150_000)])?;
    assert_eq!(results, ["watermark 99999", "watermark 199999", "k 7"]);
    rig.0.restart()?;
    assert_eq!(rig.a("k", 8, 200_000)?, ["k 15"]);
    Ok(())
}
