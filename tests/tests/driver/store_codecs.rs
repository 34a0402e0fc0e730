//! An outage in a store's codec, such as a schema registry's, is waited out.

use std::cell::Cell;

use streams_core::codec::Codec;
use streams_core::prelude::*;

thread_local! {
    static IS_DOWN: Cell<bool> = const { Cell::new(false) };
}

struct Remote;

impl Remote {
    fn reach() -> Result<()> {
        if IS_DOWN.get() { Err(Error::transient("the registry is down")) } else { Ok(()) }
    }
}

impl Codec<i64> for Remote {
    const NAME: &'static str = "remote";

    fn encode(value: &i64, out: &mut Vec<u8>) -> Result<()> {
        Self::reach().map(|()| out.extend(value.to_be_bytes()))
    }

    fn decode(bytes: &[u8]) -> Result<i64> {
        Self::reach().and_then(|()| Ok(i64::from_be_bytes(bytes.try_into()?)))
    }
}

#[state_store(name = "counts", value = Remote)]
struct Counts(KeyValueStore<String, i64>);

#[topology(application_id = "codecs")]
struct App {
    #[topic("words")]
    words: Input<String, ()>,
    #[topic("counts")]
    counts: Output<String, i64>,
}

impl Topology for App {
    fn build(self) -> Result<()> {
        self.words.stream().group_by_key().count(Counts::store()).updates().to(self.counts);
        Ok(())
    }
}

#[test]
fn an_outage_in_a_commit_or_a_restore_loses_and_repeats_nothing() -> Result<()> {
    let mut driver = TestDriver::<App>::new()?;
    for (count, restart) in [(1, false), (2, true), (3, false)] {
        IS_DOWN.set(true);
        restart.then(|| driver.restart()).transpose()?;
        driver.send(App::WORDS, "tea", ())?;
        driver.advance(secs(10))?;
        assert_eq!(driver.take(App::COUNTS)?, []);
        IS_DOWN.set(false);
        driver.advance(secs(10))?;
        assert_eq!(driver.take(App::COUNTS)?, [("tea".to_owned(), count)]);
    }
    Ok(())
}
