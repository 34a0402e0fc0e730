use streams_core::prelude::*;

#[deny(unused_must_use)]
fn wire(lines: Stream<String, String>) {
    lines.map_values(|line| line.len());
}

fn main() {}
