//! Each topology, from JSON in to JSON out.

use serde_json::{Value, json};
use streams_core::Topic;
use streams_core::codec::{Codec, Json};
use streams_core::prelude::*;

use crate::App;

/// 2024-03-01 10:00:00 in UTC.
const TEN: Timestamp = Timestamp(1_709_287_200_000);

struct Shop(TestDriver<App>);

impl Shop {
    fn new() -> Result<Self> {
        Self::with(Config::default())
    }

    fn with(config: Config) -> Result<Self> {
        TestDriver::with(config, |_| {}).map(Self)
    }

    fn send<K, V>(&mut self, topic: Topic<App, Input<K, V>>, key: Option<&str>, value: Value) -> Result<()> {
        self.0.send_bytes(topic, key.map(str::as_bytes), Some(value.to_string().as_bytes()))
    }

    /// As a list of `[key, value]`.
    fn take<K, V>(&mut self, topic: Topic<App, Output<K, V>>) -> Result<Value>
    where
        Json: Codec<Vec<(K, V)>>,
    {
        let mut json = Vec::new();
        Json::encode(&self.0.take(topic)?, &mut json)?;
        Ok(serde_json::from_slice(&json)?)
    }

    fn order(&mut self, card: &str, item: &str, price: i64, quantity: i64) -> Result<()> {
        let order = json!({"creditCardNumber": card, "itemName": item, "orderDateTime": "2024-03-01 10:00:00",
            "orderLocation": "Osaka", "orderNumber": "ORD-1", "price": price, "quantity": quantity});
        self.send(App::ORDER, Some("ORD-1"), order)
    }

    fn feedback(&mut self, text: &str, rating: i32) -> Result<()> {
        self.send(App::FEEDBACK, None, json!({"location": "Osaka", "feedback": text, "rating": rating}))
    }

    fn vote(&mut self, customer: &str, item: &str) -> Result<()> {
        self.send(App::FLASHSALE_VOTE, None, json!({"customerId": customer, "itemName": item}))
    }

    fn movement(&mut self, kind: &str, quantity: i64, time: &str) -> Result<()> {
        let movement =
            json!({"location": "Osaka", "item": "cup", "quantity": quantity, "type": kind, "transactionTime": time});
        self.send(App::INVENTORY, Some("cup"), movement)
    }

    /// The last total of each window, by its seconds after ten o'clock.
    fn totals(&mut self) -> Result<Vec<(i64, i64)>> {
        let totals = self.0.take(App::INVENTORY_TOTAL)?.into_iter();
        let last: std::collections::BTreeMap<_, _> =
            totals.map(|(key, total)| ((key.start.0 - TEN.0) / 1000, total)).collect();
        Ok(last.into_iter().collect())
    }
}

#[test]
fn a_large_order_is_masked_and_takes_every_route() -> Result<()> {
    let mut shop = Shop::new()?;
    shop.order("1234567890123456", "plastic cup", 100, 201)?;
    let reward = json!({"itemName": "plastic cup", "orderDateTime": "2024-03-01 10:00:00", "orderLocation": "Osaka",
        "orderNumber": "ORD-1", "price": 100, "quantity": 201});
    let pattern = json!({"itemName": "plastic cup", "orderDateTime": "2024-03-01 10:00:00", "orderLocation": "Osaka",
        "orderNumber": "ORD-1", "totalItemAmount": 20100});
    let mut masked = reward.clone();
    masked["creditCardNumber"] = json!("************3456");
    assert_eq!(shop.take(App::ORDER_MASK)?, json!([["ORD-1", masked]]));
    assert_eq!(shop.take(App::STORAGE_ONE)?, json!([["ORD-1", masked]]));
    assert_eq!(shop.take(App::STORAGE_TWO)?, json!([["T1JELTE=", masked]]));
    assert_eq!(shop.take(App::PATTERN_ONE)?, json!([["ORD-1", pattern]]));
    assert_eq!(shop.take(App::PATTERN_TWO_PLASTIC)?, json!([["ORD-1", pattern]]));
    assert_eq!(shop.take(App::PATTERN_TWO_NOTPLASTIC)?, json!([]));
    assert_eq!(shop.take(App::REWARD_ONE)?, json!([["ORD-1", reward]]));
    assert_eq!(shop.take(App::REWARD_TWO)?, json!([["Osaka", reward]]));
    Ok(())
}

#[test]
fn small_and_cheap_orders_miss_their_rewards() -> Result<()> {
    let mut shop = Shop::new()?;
    shop.order("1234 5678-9012 3456", "Wooden table", 100, 200)?;
    assert_eq!(shop.take(App::ORDER_MASK)?[0][1]["creditCardNumber"], "**** ****-**** 3456");
    assert_eq!(shop.take(App::REWARD_ONE)?, json!([]));
    shop.order("123", "PLASTIC bag", 99, 3_000_000_000)?;
    assert_eq!(shop.take(App::REWARD_ONE)?[0][1]["price"], 99);
    assert_eq!(shop.take(App::REWARD_TWO)?, json!([]));
    assert_eq!(shop.take(App::PATTERN_TWO_PLASTIC)?[0][1]["totalItemAmount"], 297_000_000_000_i64);
    assert_eq!(shop.take(App::PATTERN_TWO_NOTPLASTIC)?[0][1]["itemName"], "Wooden table");
    Ok(())
}

#[test]
fn a_promotion_code_is_put_in_upper_case_and_bad_json_is_refused() -> Result<()> {
    let mut shop = Shop::new()?;
    shop.send(App::PROMOTION, None, json!({"promotionCode": "spring-24"}))?;
    assert_eq!(shop.take(App::PROMOTION_UPPERCASE)?, json!([[null, {"promotionCode": "SPRING-24"}]]));
    let error = shop.0.send_bytes(App::PROMOTION, None, Some(b"{")).unwrap_err().to_string();
    assert!(error.contains("bad record at topic `t.commodity.promotion`"), "{error}");
    Ok(())
}

#[test]
fn each_word_counts_once_in_a_message() -> Result<()> {
    let mut shop = Shop::new()?;
    shop.feedback("Happy, happy staff; BAD food", 3)?;
    shop.feedback("goodness, how happy", 3)?;
    assert_eq!(shop.take(App::FEEDBACK_GOOD)?, json!([["Osaka", "happy"], ["Osaka", "happy"]]));
    assert_eq!(shop.take(App::FEEDBACK_GOOD_COUNT)?, json!([["Osaka", 1], ["Osaka", 2]]));
    assert_eq!(shop.take(App::FEEDBACK_GOOD_COUNT_WORD)?, json!([["happy", 1], ["happy", 2]]));
    assert_eq!(shop.take(App::FEEDBACK_BAD)?, json!([["Osaka", "bad"]]));
    assert_eq!(shop.take(App::FEEDBACK_BAD_COUNT)?, json!([["Osaka", 1]]));
    assert_eq!(shop.take(App::FEEDBACK_BAD_COUNT_WORD)?, json!([["bad", 1]]));
    Ok(())
}

#[test]
fn the_mean_rating_rounds_half_up_and_survives_a_restart() -> Result<()> {
    let mut shop = Shop::new()?;
    [5, 4, 4].into_iter().try_for_each(|rating| shop.feedback("", rating))?;
    shop.0.restart()?;
    shop.feedback("", 4)?;
    let ratings = shop.take(App::FEEDBACK_RATING)?;
    assert_eq!([0, 1, 2].map(|index| &ratings[index][1]["averageRating"]), [5.0, 4.5, 4.3]);
    assert_eq!(
        ratings[3],
        json!(["Osaka", {"location": "Osaka", "averageRating": 4.3, "ratingMap": {"4": 3, "5": 1}}])
    );
    Ok(())
}

#[test]
fn only_a_customers_last_vote_while_voting_is_open_counts() -> Result<()> {
    let open = Config::default().set("vote.start", "2020-01-01T00:00:01Z").set("vote.end", "2020-01-01T01:00:02+01:00");
    let mut shop = Shop::with(open)?;
    shop.vote("early", "cake")?;
    shop.0.advance(secs(1))?;
    shop.vote("A", "cookies")?;
    shop.vote("B", "cookies")?;
    shop.0.advance(secs(1))?;
    shop.vote("A", "cake")?;
    shop.0.advance(millis(1))?;
    shop.vote("B", "cake")?;
    assert_eq!(shop.take(App::FLASHSALE_VOTE_USER_ITEM)?, json!([["A", "cookies"], ["B", "cookies"], ["A", "cake"]]));
    let counts: std::collections::BTreeMap<_, _> = shop.0.take(App::FLASHSALE_VOTE_RESULT)?.into_iter().collect();
    assert_eq!(json!(counts), json!({"cake": 1, "cookies": 1}));
    Ok(())
}

#[test]
fn inventory_is_totalled_by_its_own_dates() -> Result<()> {
    let mut shop = Shop::new()?;
    shop.movement("add", 10, "2024-03-01 10:00:50")?;
    shop.movement("REMOVE", 4, "2024-03-01 10:01:05")?;
    assert_eq!(shop.totals()?, [(0, 10), (20, 6), (40, 6), (60, -4)]);
    let error = shop.movement("ADD", 1, "yesterday").unwrap_err().to_string();
    assert!(error.contains("`yesterday` is not a date"), "{error}");
    Ok(())
}

#[test]
fn a_quantity_that_cannot_be_subtracted_is_a_bad_record() -> Result<()> {
    let error = Shop::new()?.movement("REMOVE", i64::MIN, "2024-03-01 10:00:50").unwrap_err().to_string();
    assert!(error.contains("overflows 64 bits"), "{error}");
    Ok(())
}

#[test]
fn dates_are_in_the_configured_zone() -> Result<()> {
    let mut shop = Shop::with(Config::default().set("time.zone", "Asia/Jakarta"))?;
    shop.movement("ADD", 1, "2024-03-01 17:00:50")?;
    assert_eq!(shop.totals()?, [(0, 1), (20, 1), (40, 1)]);
    let error = Shop::with(Config::default().set("time.zone", "Mars")).err().ok_or("it started")?.to_string();
    assert!(error.contains("`time.zone`") && error.contains("IANA"), "{error}");
    Ok(())
}

#[test]
fn a_payment_joins_its_order_within_a_minute() -> Result<()> {
    let mut shop = Shop::new()?;
    for (number, paid) in [("1", "2024-03-01 10:01:00"), ("2", "2024-03-01 10:01:01")] {
        let order = json!({"onlineOrderNumber": number, "orderDateTime": "2024-03-01 10:00:00", "totalAmount": 7, "username": "ana"});
        let payment = json!({"onlineOrderNumber": number, "paymentDateTime": paid, "paymentMethod": "card", "paymentNumber": "P"});
        shop.send(App::ONLINE_PAYMENT, Some(number), payment)?;
        shop.send(App::ONLINE_ORDER, Some(number), order)?;
    }
    let joined = json!({"onlineOrderNumber": "1", "orderDateTime": "2024-03-01 10:00:00", "totalAmount": 7, "username": "ana",
        "paymentDateTime": "2024-03-01 10:01:00", "paymentMethod": "card", "paymentNumber": "P"});
    assert_eq!(shop.take(App::JOIN_ORDER_PAYMENT)?, json!([["1", joined]]));
    Ok(())
}

#[test]
fn a_design_needs_both_votes() -> Result<()> {
    let mut shop = Shop::new()?;
    shop.send(App::WEB_VOTE_COLOR, Some("ana"), json!({"username": "ana", "color": "red"}))?;
    assert_eq!(shop.take(App::WEB_VOTE_RESULT)?, json!([]));
    shop.send(App::WEB_VOTE_LAYOUT, Some("ana"), json!({"username": "ana", "layout": "grid"}))?;
    assert_eq!(
        shop.take(App::WEB_VOTE_RESULT)?,
        json!([["ana", {"username": "ana", "color": "red", "layout": "grid"}]])
    );
    Ok(())
}
