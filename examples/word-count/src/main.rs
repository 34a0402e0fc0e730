//! Counts words in a persistent store, and publishes each word's count every time that it changes.
//! A Thrift service answers for the counts, and so does HTTP if `http.address` is set.

mod service;
#[cfg(test)]
mod tests;

use std::net::SocketAddr;

use streams_core::prelude::*;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[state_store(name = "CountsStore", queryable)]
struct Counts(KeyValueStore<String, i64>);

#[topology(application_id = "word-count")]
struct App {
    #[topic("TextLinesTopic")]
    lines: Input<Option<Vec<u8>>, String>,
    #[topic("WordsWithCountsTopic")]
    counts: Output<String, i64>,
    /// The service reads it by name.
    #[setting(name = "thrift.address", default = "127.0.0.1:9999")]
    _thrift_address: SocketAddr,
}

impl Topology for App {
    fn build(self) -> Result<()> {
        self.lines
            .stream()
            .flat_map_values(|line| words(&line))
            .group_by(|_, word| word.clone())
            .every_update()
            .count(Counts::store())
            .updates()
            .to(self.counts);
        Ok(())
    }
}

fn words(line: &str) -> Vec<String> {
    line.split(' ').filter(|word| !word.is_empty()).map(String::from).collect()
}

fn main() -> ExitCode {
    App::main_with(service::serve)
}
