use streams_core::prelude::*;

#[value_mapper(input = String, output = usize)]
struct Length;

impl ValueMapper for Length {
    fn map(&self, text: String) -> Result<usize> {
        Ok(text.len())
    }
}

fn wire(numbers: Stream<String, i64>) -> Stream<String, usize> {
    numbers.apply("length", Length::supplier())
}

fn main() {}
