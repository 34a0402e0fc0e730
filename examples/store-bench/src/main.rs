//! Times a persistent store's operations, commits included, beside ever more other keys. No broker is needed.

use std::hint::black_box;
use std::time::Instant;

use streams_core::prelude::*;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const COMMITS: u32 = 100;
const STEPS_PER_COMMIT: u32 = 2000;
/// As large as a Kafka record can be, near enough.
const LARGE_VALUE: usize = 990_000;

#[message(json)]
#[derive(Clone, Copy, Debug)]
enum Job {
    /// Adds a key.
    Fill,
    /// Adds a key to one of a few groups, and reads that group's three newest.
    Scan,
    /// Adds a key at the back, and deletes the first.
    Queue,
    /// Changes one large value in place.
    Large,
}

#[processor(input = (String, Job), output = ((), ()))]
struct Worker {
    #[store]
    entries: KeyValueStore<(u32, u64), String>,
    steps: u64,
}

impl Processor for Worker {
    fn process(&mut self, record: Record<String, Job>, _: &mut Context<Self>) -> Result<()> {
        (0..STEPS_PER_COMMIT).try_for_each(|_| self.step(record.value))
    }
}

impl Worker {
    fn step(&mut self, job: Job) -> Result<()> {
        self.steps += 1;
        match job {
            Job::Fill => self.entries.put((0, self.steps), String::new()),
            Job::Scan => {
                let group = 1 + (self.steps % 100) as u32;
                self.entries.put((group, self.steps), String::new())?;
                self.entries.prefix(&group).rev().take(3).try_for_each(|entry| black_box(entry).map(drop))
            }
            Job::Queue => {
                self.entries.put((0, self.steps), String::new())?;
                let (first, _) = self.entries.iter().next().ok_or("the queue is empty")??;
                self.entries.discard(&first)
            }
            Job::Large => self.entries.update(&(u32::MAX, 0), |text| {
                if text.is_empty() {
                    *text = " ".repeat(LARGE_VALUE);
                }
                text.pop();
                text.push(char::from(self.steps as u8 % 128));
            }),
        }
    }
}

#[topology(application_id = "store-bench")]
struct App {
    #[topic("jobs")]
    jobs: Input<String, Job>,
}

impl Topology for App {
    fn build(self) -> Result<()> {
        self.jobs.stream().apply("worker", Worker::supplier()).for_each(|(), ()| {});
        Ok(())
    }
}

fn main() -> Result<()> {
    for keys in [10_000, 100_000, 1_000_000] {
        let mut driver = TestDriver::<App>::new()?;
        let mut run = |job, commits| (0..commits).try_for_each(|_| driver.send(App::JOBS, "one task", job));
        run(Job::Fill, keys / STEPS_PER_COMMIT)?;
        for job in [Job::Large, Job::Queue, Job::Scan] {
            // The first scan sorts the cached keys, once.
            run(job, 1)?;
            let start = Instant::now();
            run(job, COMMITS)?;
            println!("{job:?} beside {keys} keys: {:?} a step", start.elapsed() / (COMMITS * STEPS_PER_COMMIT));
        }
    }
    Ok(())
}
