use streams_core::prelude::*;

#[source(output = (String, String))]
struct Lines {
    #[store]
    seen: KeyValueStore<String, ()>,
}

fn main() {}
