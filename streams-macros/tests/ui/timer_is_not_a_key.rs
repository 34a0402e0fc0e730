use streams_core::prelude::*;

struct Reminder(f64);

#[processor(input = (String, i64), output = (String, i64), timer = Reminder)]
struct Remind;

impl Processor for Remind {
    fn process(&mut self, _: Record<String, i64>, _: &mut Context<Self>) -> Result<()> {
        Ok(())
    }
}

fn main() {}
