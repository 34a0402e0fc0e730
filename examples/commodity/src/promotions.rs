//! Puts promotion codes in upper case.

use streams_core::prelude::*;

#[message(json)]
#[derive(Debug)]
#[serde(rename_all = "camelCase")]
pub struct Promotion {
    promotion_code: String,
}

pub fn upper_case(promotions: Stream<Option<String>, Promotion>) -> Stream<Option<String>, Promotion> {
    promotions.map_values(|promotion| Promotion { promotion_code: promotion.promotion_code.to_uppercase() })
}
