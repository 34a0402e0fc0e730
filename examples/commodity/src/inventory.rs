//! Totals each item's stock movements in hopping windows.

use streams_core::prelude::*;

use crate::dates::Zone;

#[message(json)]
#[derive(Debug)]
#[serde(rename_all = "camelCase")]
pub struct Movement {
    location: String,
    item: String,
    quantity: i64,
    #[serde(rename = "type")]
    kind: String,
    transaction_time: String,
}

impl Movement {
    fn signed_quantity(self) -> Result<i64> {
        let sign = if self.kind.eq_ignore_ascii_case("ADD") { 1 } else { -1 };
        Ok(self.quantity.checked_mul(sign).ok_or("its quantity overflows 64 bits when it is subtracted")?)
    }
}

pub fn totals(movements: Input<String, Movement>, zone: Zone) -> Stream<WindowStart<String>, i64> {
    movements
        .timed_by(move |movement| zone.read(&movement.transaction_time))
        .stream()
        .try_map_values(Movement::signed_quantity)
        .group_by_key()
        .windowed_by(Windows::hopping(secs(60), secs(20)).grace(secs(5)))
        .sum("inventory-total", |quantity| *quantity)
        .updates()
        .map(|item, total| (item.by_start(), total))
}
