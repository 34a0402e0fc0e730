use streams_core::prelude::*;

#[emitter(input = (String, i64))]
struct Save {
    #[store]
    seen: KeyValueStore<String, i64>,
}

impl Emitter for Save {
    async fn emit(&mut self, _: &Batch<String, i64>) -> Result<()> {
        Ok(())
    }
}

fn main() {}
