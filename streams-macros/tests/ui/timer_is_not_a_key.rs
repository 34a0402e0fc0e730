use streams_core::prelude::*;

#[message(json)]
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Reminder(i64);

#[processor(input = (String, i64), output = (String, i64), timer = Reminder)]
struct Remind;

impl Processor for Remind {
    fn process(&mut self, _: Record<String, i64>, _: &mut Context<Self>) -> Result<()> {
        Ok(())
    }
}

fn main() {}
