//! The cases that need no processor.

use std::time::Duration;

use nexmark_queries::*;
use streams_core::codec::{Binary, Codec, Java, Ordered};
use streams_core::prelude::*;
use streams_core::{Emit, Grouped, WindowedGroup};

use super::{Case, case};
use crate::app::{App, Items, results};
use crate::input::Feed::{Items as ITEMS, ItemsAndRows as BOTH, Nexmark};
use crate::input::Item;

const GRACE: Duration = millis(100);

#[value_mapper(input = Item, output = i64)]
struct Amount;

impl ValueMapper for Amount {
    fn map(&self, item: Item) -> Result<i64> {
        Ok(item.amount)
    }
}

pub const STATELESS: &[Case] = &[
    case("stream/copy", ITEMS, |app| results(app.items())),
    case("stream/filter", ITEMS, |app| {
        results(app.items().filter(|_, item| item.amount > 20).filter_not(|_, item| item.amount > 70))
    }),
    case("stream/map", ITEMS, |app| {
        let items = app.items().select_key(|_, item| item.amount).map_timestamp(|_, _, time| time + secs(1));
        results(items.map_values(|item| item.text))
    }),
    case("stream/flat_map", ITEMS, |app| {
        results(app.items().flat_map_values(|item| [item.owner, item.text]).flat_map(|key, text| Some((text, key))))
    }),
    case("stream/branch-merge", ITEMS, |app| {
        let (low, high) = app.items().branch(|_, item| item.amount < 50);
        results(low.clone().merge(high).merge(low))
    }),
    case("stream/value_mapper", ITEMS, |app| results(app.items().apply("amount", Amount::supplier()))),
    case("stream/repartition", ITEMS, |app| results(app.items().select_key(owner).repartition("by-owner"))),
    case("stream/delay", ITEMS, |app| results(app.items().delay("sorted", secs(5)))),
    case("stream/suppress", ITEMS, |app| results(app.items().suppress("thinned", secs(5)))),
];

pub const AGGREGATES: &[Case] = &[
    case("aggregate/count", ITEMS, |app| results(by_key(app).count("counts").updates())),
    case("aggregate/every_update", ITEMS, |app| results(by_key(app).every_update().count("counts").updates())),
    case("aggregate/sum", ITEMS, |app| results(by_owner(app).sum("sums", amount).updates())),
    case("aggregate/reduce", ITEMS, |app| results(by_owner(app).reduce("dearest", dearer).updates())),
    case("aggregate/combining", ITEMS, |app| {
        let highest = by_owner(app).aggregate_combining("highest", || 0, |top, item| raise(top, item.amount), raise);
        results(highest.updates())
    }),
    case("aggregate/cogroup", BOTH, |app| {
        let balances = by_key(app).cogroup(rows(app).group_by_key()).aggregate(
            "balances",
            || 0,
            |sum, side| match side {
                Either::Left(item) => *sum += item.amount,
                Either::Right(row) => *sum -= row.amount,
            },
        );
        results(balances.updates())
    }),
    case("aggregate/sample", ITEMS, |app| {
        let items = app.items();
        items.clone().group_by_key().sample("samples", 3, Some(secs(60)));
        results(items.filter(|_, item| item.amount == 0))
    }),
];

pub const WINDOWS: &[Case] = &[
    case("window/tumbling", ITEMS, |app| results(tumbling(by_key(app)).reduce("dearest", dearer).updates())),
    case("window/hopping", ITEMS, |app| {
        let windows = Windows::hopping(secs(10), secs(2)).grace(GRACE);
        results(by_owner(app).windowed_by(windows).sum("sums", amount).on_close())
    }),
    case("window/sliding", ITEMS, |app| {
        results(by_key(app).windowed_by(Windows::sliding(secs(1)).grace(GRACE)).count("counts").on_close())
    }),
    case("window/custom", ITEMS, |app| {
        let windows = Windows::custom(|Timestamp(time)| [Timestamp(time >> 12 << 12)..Timestamp((time | 0xfff) + 1)]);
        results(by_key(app).windowed_by(windows.grace(GRACE)).count("counts").results(Emit::OpenAndClosed))
    }),
    case("window/session", ITEMS, |app| {
        results(by_key(app).windowed_by(Sessions::with_gap(secs(1)).grace(GRACE)).reduce("dearest", dearer).to_stream())
    }),
    case("window/all-open", ITEMS, |app| {
        results(by_key(app).windowed_by(Windows::tumbling(secs(1)).grace(secs(86_400))).count("counts").on_close())
    }),
    case("window/summarize", ITEMS, |app| {
        results(tumbling(by_key(app)).count("counts").summarize(
            "peaks",
            || 0,
            |top, _, count| raise(top, count),
            raise,
        ))
    }),
];

pub const TABLES: &[Case] = &[
    case("table/filter-map", ITEMS, |app| {
        results(table(app).filter(|_, item| item.amount > 20).map_values(|item| item.text).to_stream())
    }),
    case("table/group_by", ITEMS, |app| results(table(app).group_by(owner).sum("sums", amount).updates())),
];

#[state_store(name = "history", ttl = secs(60))]
struct History(VersionedStore<String, Item>);

pub const JOINS: &[Case] = &[
    case("join/stream-table", BOTH, |app| results(app.items().join("joined", &app.rows.table(), add_to))),
    case("join/stream-versioned", BOTH, |app| {
        results(app.items().join("joined", &app.rows.stream().to_table(History::store()), add_to))
    }),
    case("join/stream-global", BOTH, |app| results(app.items().join_global(&app.rows.global_table(), owner, add_to))),
    case("join/table-table", BOTH, |app| {
        results(table(app).outer_join("joined", &app.rows.table(), add_any).to_stream())
    }),
    case("join/foreign-key", BOTH, |app| {
        // Each row has a few dependants. With a hot one, the results themselves would grow faster than the input.
        let items = app.items().map(|key, item| ((key.clone(), item.amount % 3), Some((key, item)))).to_table("latest");
        results(
            items
                .join_on("joined", &app.rows.table(), |(key, _)| key.clone(), |(_, item), row| add(item, row))
                .to_stream(),
        )
    }),
    case("join/within", BOTH, |app| results(app.items().join_within("joined", rows(app), second(), add))),
    case("join/outer-within", BOTH, |app| {
        results(app.items().outer_join_within("joined", rows(app), second(), add_any))
    }),
];

pub const CODECS: &[Case] = &[
    case("codec/json", ITEMS, |app| results(app.items().try_map_values(round_trip::<Json, _>))),
    case("codec/binary", ITEMS, |app| results(app.items().try_map_values(round_trip::<Binary, _>))),
    case("codec/ordered", ITEMS, |app| results(app.items().try_map_values(round_trip::<Ordered, _>))),
    case("codec/java", ITEMS, |app| {
        results(app.items().try_map_values(|item| {
            Ok(Item { amount: round_trip::<Java, _>(item.amount)?, text: round_trip::<Java, _>(item.text)?, ..item })
        }))
    }),
];

pub const NEXMARK: &[Case] = &[
    case("nexmark/q0", Nexmark, |app| results(q0_pass_through(app.events()))),
    case("nexmark/q1", Nexmark, |app| results(q1_in_euros(app.events()))),
    case("nexmark/q2", Nexmark, |app| results(q2_selection(app.events()))),
    case("nexmark/q3", Nexmark, |app| results(q3_local_items(app.events()))),
    case("nexmark/q5", Nexmark, |app| results(q5_hot_items(app.events()))),
    case("nexmark/q7", Nexmark, |app| results(q7_highest_bids(app.events()))),
    case("nexmark/q8", Nexmark, |app| results(q8_new_sellers(app.events()))),
    case("nexmark/q11", Nexmark, |app| results(q11_sessions(app.events()))),
];

fn by_key(app: &App) -> Grouped<String, Item> {
    app.items().group_by_key()
}

fn by_owner(app: &App) -> Grouped<String, Item> {
    app.items().group_by(owner)
}

fn table(app: &App) -> Table<String, Item> {
    app.items().map_values(Some).to_table("latest")
}

fn rows(app: &App) -> Items {
    app.rows.stream().flat_map_values(|row| row)
}

fn tumbling(items: Grouped<String, Item>) -> WindowedGroup<String, Item> {
    items.windowed_by(Windows::tumbling(secs(2)).grace(GRACE))
}

fn second() -> JoinWindow {
    JoinWindow::within(secs(1)).grace(GRACE)
}

fn owner<K>(_: &K, item: &Item) -> String {
    item.owner.clone()
}

fn amount(item: &Item) -> i64 {
    item.amount
}

fn dearer(one: Item, other: Item) -> Item {
    if one.amount > other.amount { one } else { other }
}

fn raise(top: &mut i64, other: i64) {
    *top = other.max(*top);
}

fn add(item: &Item, row: &Item) -> i64 {
    item.amount + row.amount
}

fn add_to(item: Item, row: &Item) -> Item {
    Item { amount: add(&item, row), ..item }
}

fn add_any(item: Option<&Item>, row: Option<&Item>) -> i64 {
    item.into_iter().chain(row).map(amount).sum()
}

fn round_trip<C: Codec<T>, T>(value: T) -> Result<T> {
    let mut bytes = Vec::with_capacity(128);
    C::encode(&value, &mut bytes)?;
    C::decode(&bytes)
}
