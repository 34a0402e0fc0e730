//! A stream that joins a versioned table, a table behind a repartition, and a global table.

use std::collections::BTreeMap;

use fastrand::Rng;

use crate::prelude::*;
use crate::simulation::scenario::{Scenario, Script, Topics};
use crate::simulation::simulate;

const ITEMS: i64 = 8;
const SALES_PER_ITEM: i64 = 6;

#[state_store(name = "prices", ttl = secs(3600))]
struct Prices(VersionedStore<i64, i64>);

#[topology(application_id = "shop")]
struct Shop {
    #[topic("sales")]
    sales: Input<i64, i64>,
    #[topic("prices")]
    prices: Input<i64, Option<i64>>,
    /// A bar code's item.
    #[topic("codes")]
    codes: Input<i64, i64>,
    #[topic("names")]
    names: Input<i64, Option<String>>,
    #[topic("receipts")]
    receipts: Output<i64, String>,
}

impl Topology for Shop {
    fn build(self) -> Result<()> {
        let codes = self.codes.stream().map(|code, item| (item, Some(code))).to_table("codes");
        // A global table is not in step with the stream, so only the rows that it gives can be checked.
        let named = self.sales.stream().left_join_global(
            &self.names.global_table(),
            |item, _| *item,
            |sale, name| (sale, name.cloned()),
        );
        named
            .peek(|item, (_, name)| assert!(name.as_ref().is_none_or(|name| *name == format!("item {item}"))))
            .left_join("priced", &self.prices.stream().to_table(Prices::store()), |(sale, _), price| {
                (sale, price.copied())
            })
            .left_join("coded", &codes, |priced, code| format!("{priced:?} {code:?}"))
            .join("known", &codes, |receipt, _| receipt)
            .to(self.receipts);
        self.sales
            .stream()
            .join_global(&self.names.global_table(), |item, _| *item, |_, name| name.clone())
            .for_each(|item, name| assert_eq!(name, format!("item {item}")));
        Ok(())
    }
}

impl Scenario for Shop {
    type Outcome = BTreeMap<i64, Vec<String>>;
    const WIDER: &[&str] = &["sales"];

    fn script(input: &mut Script<Self>, rng: &mut Rng) {
        for item in 0..ITEMS {
            input.send(Self::NAMES, item, format!("item {item}"));
            input.send(Self::PRICES, item, (rng.u8(..6) > 0).then(|| rng.i64(1..1000)));
            input.send(Self::CODES, 1000 + item, item);
            for sale in 0..SALES_PER_ITEM {
                input.send(Self::SALES, rng.i64(0..=item), sale);
            }
            input.send(Self::PRICES, rng.i64(0..=item), rng.i64(1..1000));
        }
    }

    fn outcome(topics: &Topics<Self>) -> Self::Outcome {
        let receipts = topics.by_key(Self::RECEIPTS);
        assert!(receipts.values().flatten().all(|receipt| !receipt.ends_with("None")), "a sale overtook its code");
        assert_eq!(receipts.values().flatten().count() as i64, ITEMS * SALES_PER_ITEM);
        receipts
    }
}

#[test]
fn a_streams_look_ups_survive_faults() {
    simulate::<Shop>();
}
