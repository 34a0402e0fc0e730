use streams_core::prelude::*;

#[processor(input = (String, i64), output = (String, i64))]
struct Fetch;

impl AsyncProcessor for Fetch {
    async fn process(&self, record: &Record<String, i64>) -> Result<i64> {
        Ok(record.value)
    }
}

fn main() {}
