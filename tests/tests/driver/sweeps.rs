//! Walking over a whole store on a schedule.

use streams_core::prelude::*;

/// Forwards all that it has been sent each minute, and forgets the odd numbers.
#[processor(input = (String, u32), output = (u32, u32))]
struct Publish {
    #[store]
    numbers: KeyValueStore<u32, u32>,
}

impl Processor for Publish {
    fn init(&mut self, cx: &mut Context<Self>) -> Result<()> {
        cx.schedule_sweep(secs(60), Clock::Wall, &self.numbers, Self::visit);
        Ok(())
    }

    fn process(&mut self, record: Record<String, u32>, _: &mut Context<Self>) -> Result<()> {
        (0..record.value).try_for_each(|number| self.numbers.put(number, number * 2))
    }
}

impl Publish {
    fn visit(&mut self, number: u32, double: u32, cx: &mut Context<Self>) -> Result<()> {
        cx.forward(number, double);
        if number % 2 == 1 { self.numbers.discard(&number) } else { Ok(()) }
    }
}

#[topology(application_id = "sweeps")]
struct App {
    #[topic("counts")]
    counts: Input<String, u32>,
    #[topic("doubles")]
    doubles: Output<u32, u32>,
}

impl Topology for App {
    fn build(self) -> Result<()> {
        self.counts.stream().apply("publish", Publish::supplier()).to(self.doubles);
        Ok(())
    }
}

#[test]
fn a_sweep_visits_each_entry_once_in_order_at_each_interval() -> Result<()> {
    let mut driver = TestDriver::<App>::new()?;
    driver.send(App::COUNTS, "key", 1000_u32)?;
    for step in [1, 2] {
        driver.advance(secs(59))?;
        assert_eq!(driver.take(App::DOUBLES)?, []);
        driver.advance(secs(1))?;
        assert_eq!(driver.take(App::DOUBLES)?, Vec::from_iter((0..1000).step_by(step).map(|n| (n, n * 2))));
        driver.restart()?;
    }
    Ok(())
}

#[test]
fn the_driver_writes_to_disk_only_to_free_memory() -> Result<()> {
    for (memory, spills) in [(1 << 28, false), (1 << 20, true)] {
        let mut driver = TestDriver::<App>::with(Config::default().set("state.memory.max.bytes", memory), |_| {})?;
        driver.send(App::COUNTS, "key", 20_000_u32)?;
        driver.advance(secs(59))?;
        assert_eq!(driver.metric("streams_store_disk_bytes", &[]).map(|bytes| bytes > 0.0), Some(spills));
    }
    Ok(())
}
