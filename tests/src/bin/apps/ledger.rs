//! Like `tally`, but over two inputs and on disk, and each result names the instance that wrote it.

use streams_core::prelude::*;

#[processor(input = (String, String), output = (String, i64), keeps_key)]
struct Number {
    #[store]
    last: KeyValueStore<String, i64>,
    #[param]
    instance: String,
}

impl Processor for Number {
    fn process(&mut self, mut record: Record<String, String>, cx: &mut Context<Self>) -> Result<()> {
        while record.value.strip_prefix("hang ") == Some(&self.instance) {
            std::thread::park();
        }
        let number = self.last.get(&record.key)?.unwrap_or(0) + 1;
        self.last.put(record.key.clone(), number)?;
        record.headers.add("instance", &*self.instance);
        cx.forward_record(record.map(|key, _| (key, number)));
        Ok(())
    }
}

#[topology(application_id = "ledger")]
pub struct App {
    #[topic("{application.id}.in")]
    input: Input<String, String>,
    #[topic("{application.id}.side")]
    side: Input<String, String>,
    #[topic("{application.id}.out")]
    output: Output<String, i64>,
    #[setting]
    instance: String,
}

impl Topology for App {
    fn build(self) -> Result<()> {
        let records = self.input.stream().merge(self.side.stream());
        records.apply("number", Number::supplier(self.instance)).to(self.output);
        Ok(())
    }
}
