//! Input at and past the limits that `docs/limits.md` states.

use serde_json::Value;
use streams_core::prelude::*;

const LARGEST_RECORD: usize = 1_048_588 - 128;

#[message(json)]
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Chain(Vec<Chain>);

fn chain(depth: u32) -> Chain {
    (1..depth).fold(Chain(Vec::new()), |inner, _| Chain(vec![inner]))
}

#[topology(application_id = "limits")]
struct App {
    #[topic("texts")]
    texts: Input<String, String>,
    #[topic("copies")]
    copies: Output<String, String>,
    #[topic("documents", value = Json)]
    documents: Input<String, Value>,
    #[topic("key-depths")]
    key_depths: Input<String, u32>,
    #[topic("value-depths")]
    value_depths: Input<String, u32>,
}

impl Topology for App {
    fn build(self) -> Result<()> {
        let texts = self.texts.stream();
        texts.clone().to(self.copies);
        texts.filter(|key, _| key == "kept").group_by_key().reduce("joined", |all, text| all + &text);
        self.documents.stream().for_each(|_, _| {});
        self.key_depths.stream().group_by(|_, &depth| chain(depth)).count("by-chain");
        self.value_depths.stream().map_values(chain).group_by_key().reduce("chains", |_, latest| latest);
        Ok(())
    }
}

#[track_caller]
fn assert_refused(outcome: Result<()>, words: &[&str]) {
    let error = outcome.unwrap_err().to_string();
    assert!(words.iter().all(|word| error.contains(word)) && error.len() < 1000, "{error:.1000}");
}

#[test]
fn a_record_may_fill_the_limit_and_no_more() -> Result<()> {
    let mut driver = TestDriver::<App>::new()?;
    driver.send(App::TEXTS, "k", "x".repeat(LARGEST_RECORD - 1))?;
    assert_eq!(driver.take(App::COPIES)?.len(), 1);
    let past = "x".repeat(LARGEST_RECORD);
    assert_refused(driver.send(App::TEXTS, "k", &past), &["bad record", "takes 1048589 bytes", "`max.request.size`"]);
    TestDriver::<App>::with(Config::default().set("max.request.size", 2 << 20), |_| {})?.send(App::TEXTS, "k", past)
}

#[test]
fn a_stored_value_that_outgrows_a_record_is_named() -> Result<()> {
    let (mut driver, half) = (TestDriver::<App>::new()?, "x".repeat(600_000));
    driver.send(App::TEXTS, "kept", &half)?;
    assert_refused(driver.send(App::TEXTS, "kept", half), &["store `joined`, key `kept`", "the limit is 1048588"]);
    Ok(())
}

#[test]
fn json_may_be_nested_128_deep() -> Result<()> {
    for depth in [129, 500_000] {
        let mut driver = TestDriver::<App>::new()?;
        let mut send = |depth| {
            let json = "[".repeat(depth) + &"]".repeat(depth);
            driver.send_bytes(App::DOCUMENTS, Some(b"k"), Some(json.as_bytes()))
        };
        send(128)?;
        assert_refused(send(depth), &["bad record at topic `documents`", "nested more than 128"]);
    }
    Ok(())
}

#[test]
fn stored_keys_and_values_may_be_nested_128_deep() -> Result<()> {
    for (topic, culprit) in [(App::KEY_DEPTHS, "topic `key-depths`"), (App::VALUE_DEPTHS, "store `chains`")] {
        let mut driver = TestDriver::<App>::new()?;
        driver.send(topic, "k", 128_u32)?;
        driver.restart()?;
        assert_refused(driver.send(topic, "k", 129_u32), &[culprit, "nested more than 128"]);
    }
    Ok(())
}
