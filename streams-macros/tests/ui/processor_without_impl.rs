use streams_core::prelude::*;

#[processor(input = (String, String), output = (String, String))]
struct Echo;

fn wire(lines: Stream<String, String>) -> Stream<String, String> {
    lines.apply("echo", Echo::supplier())
}

fn main() {}
