use streams_core::prelude::*;

#[processor(input = (String, String), output = (String, String))]
struct Echo {
    #[param]
    limit: std::rc::Rc<u32>,
}

impl Processor for Echo {
    fn process(&mut self, _: Record<String, String>, _: &mut Context<Self>) -> Result<()> {
        Ok(())
    }
}

fn main() {}
