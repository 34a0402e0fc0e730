//! Components that only pipelines name. The source and the emitter print each step of their lives.

use kafka::prelude::*;

/// A message that is a bare JSON number.
#[message(json)]
#[derive(Clone, Copy)]
pub struct Number(pub i64);

/// Counts from 1, one number to a batch.
#[source(output = ((), Number), name = "numbers", version = "1")]
pub struct Numbers {
    /// The last number.
    #[setting(name = "upTo")]
    up_to: i64,
    /// It fails once in place of this one.
    #[setting(name = "failAt")]
    fail_at: Option<i64>,
    #[setting(default = false)]
    broken: bool,
    /// It waits for ever after the last.
    #[setting(default = false)]
    lingers: bool,
    acknowledged: i64,
    id: String,
}

impl Source for Numbers {
    async fn init(&mut self, identity: &Identity) -> Result<()> {
        println!("{} init", identity.id);
        self.id.clone_from(&identity.id);
        if self.broken { Err("it is broken".into()) } else { Ok(()) }
    }

    async fn next(&mut self) -> Result<Option<Vec<Record<(), Number>>>> {
        let number = self.acknowledged + 1;
        if self.fail_at.take_if(|at| *at == number).is_some() {
            return Err("a passing fault".into());
        } else if number > self.up_to && self.lingers {
            println!("{} waits", self.id);
            std::future::pending::<()>().await;
        }
        Ok((number <= self.up_to).then(|| vec![Record::new((), Number(number), Timestamp(number * 1000))]))
    }

    async fn acknowledge(&mut self) -> Result<()> {
        self.acknowledged += 1;
        Ok(())
    }

    async fn close(&mut self) {
        println!("{} close", self.id);
    }
}

/// Forwards each number several times.
#[processor(input = ((), Number), output = ((), Number), name = "repeat", version = "1")]
pub struct Repeat {
    #[setting(default = 2)]
    times: usize,
}

impl Processor for Repeat {
    fn process(&mut self, record: Record<(), Number>, cx: &mut Context<Self>) -> Result<()> {
        (0..self.times).for_each(|_| cx.forward((), record.value));
        Ok(())
    }
}

/// Another version of the same name, which forwards each number once the watermark has passed it.
#[processor(input = ((), Number), output = ((), Number), timer = i64, name = "repeat", version = "2")]
pub struct Later;

impl Processor for Later {
    fn process(&mut self, record: Record<(), Number>, cx: &mut Context<Self>) -> Result<()> {
        cx.set_timer(record.value.0, Clock::Stream, record.timestamp);
        Ok(())
    }

    fn on_timer(&mut self, number: i64, _: Timestamp, cx: &mut Context<Self>) -> Result<()> {
        cx.forward((), Number(number));
        Ok(())
    }
}

/// Adds up each batch.
#[processor(input = ((), Vec<Number>), output = ((), Number), name = "sum", version = "1", delayed)]
pub struct Sum;

impl Processor for Sum {
    fn process(&mut self, batch: Record<(), Vec<Number>>, cx: &mut Context<Self>) -> Result<()> {
        cx.forward((), Number(batch.value.iter().map(|number| number.0).sum()));
        Ok(())
    }
}

/// Prints each message.
#[emitter(input = ((), String), name = "printer", version = "1")]
pub struct Printer {
    /// It fails twice on this message.
    #[setting(name = "failOn")]
    fail_on: Option<String>,
    failures: u8,
    id: String,
}

impl Emitter for Printer {
    async fn init(&mut self, identity: &Identity) -> Result<()> {
        println!("{} init", identity.id);
        self.id.clone_from(&identity.id);
        Ok(())
    }

    async fn emit(&mut self, batch: &Batch<(), String>) -> Result<()> {
        for record in batch.one_by_one() {
            if self.fail_on.as_ref() == Some(&record.value) && self.failures < 2 {
                self.failures += 1;
                return Err("a passing fault".into());
            }
            println!("{} {}", self.id, record.value);
        }
        Ok(())
    }

    async fn close(&mut self) {
        println!("{} close", self.id);
    }
}
