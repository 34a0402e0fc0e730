//! The cases of stores, timers and queries.

use streams_core::Session;
use streams_core::prelude::*;

use super::{Case, case};
use crate::app::{App, Results, results};
use crate::input::Feed::Items as ITEMS;
use crate::input::Item;
use crate::queries::{Latest, Question, Recent};

/// As large as a record can be, near enough.
const LARGE_VALUE: usize = 990_000;

/// Has `step` use a store, and forwards the number that it gives.
#[processor(input = (String, Item), output = (String, usize), keeps_key)]
struct Steps<S> {
    #[store]
    store: S,
    #[param]
    step: fn(&mut S, String, Item) -> Result<usize>,
}

impl<S: 'static> Processor for Steps<S> {
    fn process(&mut self, record: Record<String, Item>, cx: &mut Context<Self>) -> Result<()> {
        let number = (self.step)(&mut self.store, record.key.clone(), record.value)?;
        cx.forward(record.key, number);
        Ok(())
    }
}

macro_rules! steps {
    ($name:literal, $store:ty, $step:expr) => {
        case($name, ITEMS, |app| results(app.items().apply("steps", Steps::<$store>::supplier($step))))
    };
}

type Plain = KeyValueStore<String, Item>;

#[state_store(name = "in-memory", in_memory)]
struct InMemory(Plain);

#[state_store(name = "expiring", ttl = secs(20))]
struct Expiring(Plain);

#[state_store(name = "windows", ttl = secs(20))]
struct Timed(WindowStore<String, Item>);

#[state_store(name = "sessions", ttl = secs(20))]
struct Bursts(SessionStore<String, Item>);

#[state_store(name = "versions", ttl = secs(20))]
struct Versions(VersionedStore<String, Item>);

pub const STORES: &[Case] = &[
    steps!("store/persistent", Plain, replace),
    steps!("store/in-memory", InMemory, |store, key, item| replace(store, key, item)),
    steps!("store/ttl", Expiring, |store, key, item| replace(store, key, item)),
    Case { settings: &[("state.memory.max.bytes", "2000000")], ..steps!("store/past-memory", Plain, replace) },
    steps!("store/scan", KeyValueStore<(String, Timestamp), Item>, |store, key, item| {
        store.put((key.clone(), item.time), item)?;
        count(store.prefix(&key).rev().take(3))
    }),
    steps!("store/queue", KeyValueStore<(Timestamp, String), Item>, |store, key, item| {
        let taken = usize::from(item.amount < 50);
        store.put((item.time, key), item)?;
        count(store.iter().take(taken).map(|first| store.discard(&first?.0)))
    }),
    steps!("store/large-value", KeyValueStore<String, String>, |store, key, item| {
        store.put(key, item.owner)?;
        store.update("large", |text| {
            if text.is_empty() {
                *text = " ".repeat(LARGE_VALUE);
            }
            text.pop();
            text.push(char::from(item.amount as u8));
            text.len()
        })
    }),
    steps!("store/window", Timed, |store, key, item| {
        let since = item.time - secs(1);
        store.put(key.clone(), item.time, item)?;
        count(store.fetch(&key, since..))
    }),
    steps!("store/session", Bursts, |store, key, item| {
        let (touched, end) = (store.touching(&key, item.time - secs(1)..=item.time + secs(1))?, item.time);
        touched.iter().try_for_each(|&session| store.delete(&key, session).map(drop))?;
        store.put(key, Session { start: touched.first().map_or(end, |first| first.start.min(end)), end }, item)?;
        Ok(touched.len())
    }),
    steps!("store/versioned", Versions, |store, key, item| {
        let time = item.time;
        store.put(&key, item, time)?;
        Ok(store.get_as_of(&key, time - secs(1))?.map_or(0, |earlier| earlier.text.len()))
    }),
    case("store/timers", ITEMS, |app| results(app.items().apply("reminders", Remind::supplier()))),
    case("store/sweep", ITEMS, |app| results(app.items().apply("sweeper", Sweeper::supplier()))),
];

pub const QUERIES: &[Case] = &[
    query("query/key", Question::Key),
    query("query/range", Question::Range),
    query("query/windows", Question::Windows),
];

const fn query(name: &'static str, question: Question) -> Case {
    Case { question: Some(question), ..case(name, ITEMS, fill_for_queries) }
}

fn fill_for_queries(app: &App) -> Results {
    let items = app.items();
    items.clone().map_values(Some).to_table(Latest::store());
    let windows = Windows::tumbling(secs(10)).grace(secs(86_400));
    results(items.group_by_key().windowed_by(windows).reduce(Recent::store(), |_, last| last).on_close())
}

fn replace(store: &mut Plain, key: String, item: Item) -> Result<usize> {
    let before = store.read(&key, |before| before.text.len())?;
    store.put(key, item)?;
    Ok(before.unwrap_or(0))
}

fn count<T>(scan: impl Iterator<Item = Result<T>>) -> Result<usize> {
    scan.map(|entry| entry.map(|_| 1)).sum()
}

/// Moves each key's timer on.
#[processor(input = (String, Item), output = (String, Timestamp), timer = String)]
struct Remind;

impl Processor for Remind {
    fn process(&mut self, record: Record<String, Item>, cx: &mut Context<Self>) -> Result<()> {
        cx.set_timer(record.key, Clock::Stream, record.timestamp + secs(5));
        Ok(())
    }

    fn on_timer(&mut self, key: String, at: Timestamp, cx: &mut Context<Self>) -> Result<()> {
        cx.forward(key, at);
        Ok(())
    }
}

/// Gathers items, and empties its store on a schedule.
#[processor(input = (String, Item), output = (String, Item))]
struct Sweeper {
    #[store]
    gathered: Plain,
}

impl Processor for Sweeper {
    fn init(&mut self, cx: &mut Context<Self>) -> Result<()> {
        cx.schedule_sweep(secs(2), Clock::Stream, &self.gathered, |sweeper, key, item, cx| {
            sweeper.gathered.discard(&key)?;
            cx.forward(key, item);
            Ok(())
        });
        Ok(())
    }

    fn process(&mut self, record: Record<String, Item>, _: &mut Context<Self>) -> Result<()> {
        self.gathered.put(record.key, record.value)
    }
}
