use streams_core::prelude::*;

#[value_mapper(input = String, output = usize)]
struct Length {
    #[store]
    seen: KeyValueStore<String, ()>,
}

impl ValueMapper for Length {
    fn map(&self, text: String) -> Result<usize> {
        Ok(text.len())
    }
}

fn main() {}
