//! Masks each order's card, and routes it to pattern analysis, rewards and storage.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use streams_core::prelude::*;

const SHOWN_DIGITS: usize = 4;
const LARGE_QUANTITY: i64 = 200;
const CHEAP_BELOW: i64 = 100;

#[message(json)]
#[derive(Clone, Debug)]
#[serde(rename_all = "camelCase")]
pub struct Order {
    credit_card_number: String,
    item_name: String,
    order_date_time: String,
    order_location: String,
    order_number: String,
    price: i64,
    quantity: i64,
}

#[message(json)]
#[derive(Debug)]
#[serde(rename_all = "camelCase")]
pub struct Reward {
    item_name: String,
    order_date_time: String,
    order_location: String,
    order_number: String,
    price: i64,
    quantity: i64,
}

#[message(json)]
#[derive(Debug)]
#[serde(rename_all = "camelCase")]
pub struct Pattern {
    item_name: String,
    order_date_time: String,
    order_location: String,
    order_number: String,
    total_item_amount: i64,
}

pub fn first_route(
    masked: Stream<String, Order>,
    patterns: Output<String, Pattern>,
    rewards: Output<String, Reward>,
    storage: Output<String, Order>,
) {
    masked.clone().try_map_values(Order::pattern).to(patterns);
    masked.clone().filter(|_, order| order.quantity > LARGE_QUANTITY).map_values(Order::reward).to(rewards);
    masked.to(storage);
}

pub fn second_route(
    masked: Stream<String, Order>,
    [plastic_patterns, other_patterns]: [Output<String, Pattern>; 2],
    rewards: Output<String, Reward>,
    storage: Output<String, Order>,
) {
    let (plastic, other) = masked.clone().try_map_values(Order::pattern).branch(|_, pattern| pattern.is_plastic());
    plastic.to(plastic_patterns);
    other.to(other_patterns);
    masked
        .clone()
        .filter(|_, order| order.quantity > LARGE_QUANTITY && order.price >= CHEAP_BELOW)
        .map(|_, order| (order.order_location.clone(), order.reward()))
        .to(rewards);
    masked.select_key(|_, order| BASE64.encode(&order.order_number)).to(storage);
}

impl Order {
    pub fn masked(self) -> Self {
        let digits = self.credit_card_number.chars().filter(|sign| sign.is_numeric()).count();
        let mut to_hide = 0..digits.saturating_sub(SHOWN_DIGITS);
        let hide = |sign: char| if sign.is_numeric() && to_hide.next().is_some() { '*' } else { sign };
        Self { credit_card_number: self.credit_card_number.chars().map(hide).collect(), ..self }
    }

    fn reward(self) -> Reward {
        let Self { item_name, order_date_time, order_location, order_number, price, quantity, .. } = self;
        Reward { item_name, order_date_time, order_location, order_number, price, quantity }
    }

    fn pattern(self) -> Result<Pattern> {
        let Self { item_name, order_date_time, order_location, order_number, price, quantity, .. } = self;
        let total_item_amount = price.checked_mul(quantity).ok_or("its price times its quantity overflows 64 bits")?;
        Ok(Pattern { item_name, order_date_time, order_location, order_number, total_item_amount })
    }
}

impl Pattern {
    fn is_plastic(&self) -> bool {
        const PLASTIC: &str = "plastic";
        self.item_name.get(..PLASTIC.len()).is_some_and(|start| start.eq_ignore_ascii_case(PLASTIC))
    }
}
