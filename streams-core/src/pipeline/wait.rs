//! Wait strategies: a delayed operator's messages are kept in a store, and handed over as one batch.
//!
//! A batch is released between records, like a timer, so a failure is never blamed on the message that completed it.

use std::num::NonZeroU64;
use std::rc::Rc;
use std::time::Duration;

use serde::Deserialize;

use super::Site;
use super::message::Messages;
use super::registry::SettingInfo;
use crate::codec::{Format, Java};
use crate::component::{Outbox, Scope};
use crate::dsl::Stream;
use crate::dsl::wiring::{Declare, StoreOptions};
use crate::error::Result;
use crate::record::Record;
use crate::store::KeyValueStore;
use crate::time::{Clock, Timestamp, millis};
use crate::topology::{Edge, Lifecycle, edge};

/// A task releases early once it holds this much, since a batch has to fit in memory and in one transaction.
const MOST_BYTES: usize = 64 << 20;
/// Roughly what the store spends on each message.
const OVERHEAD: usize = 128;

const STRATEGY: SettingInfo =
    SettingInfo { name: "waitStrategy.name", shape: "messageCount or timerBased", default: None, help: "" };
const MAX_MESSAGES: SettingInfo =
    SettingInfo { name: "waitStrategy.cfg.maxMessages", shape: "u64", default: Some("50"), help: "For messageCount." };
const MAX_DURATION: SettingInfo = SettingInfo {
    name: "waitStrategy.cfg.maxDuration",
    shape: "u64",
    default: Some("1000"),
    help: "For timerBased, in milliseconds.",
};
pub(super) const SETTINGS: &[SettingInfo] = &[STRATEGY, MAX_MESSAGES, MAX_DURATION];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Strategy {
    MessageCount,
    TimerBased,
}

/// A batch is released at whichever comes first.
#[derive(Clone, Copy)]
struct Limits {
    messages: u64,
    duration: Duration,
}

impl Limits {
    fn read(site: &Site) -> Self {
        let number = |it: SettingInfo| site.setting(it.name, it.default).map_or(1, NonZeroU64::get);
        let (messages, duration) = (number(MAX_MESSAGES), millis(number(MAX_DURATION)));
        match site.setting(STRATEGY.name, None) {
            Some(Strategy::MessageCount) | None => Self { messages, duration: Duration::MAX },
            Some(Strategy::TimerBased) => Self { messages: u64::MAX, duration },
        }
    }
}

impl Site<'_> {
    /// The bodies of each batch, in order. They wait in the store `<id>-held`.
    pub(super) fn hold(&self, messages: Messages) -> Stream<(), Vec<Vec<u8>>> {
        let (limits, batches) = (Limits::read(self), messages.child("hold"));
        let (node, outlet) = (batches.node, batches.outlet.clone());
        let options = StoreOptions { in_memory: true, value: Format::of::<Java>(), ..StoreOptions::default() };
        let store = Declare { graph: &mut self.graph.edit(), node, name: self.id }.key_value(
            &format!("{}-held", self.id),
            options,
            None,
        );
        messages.outlet.attach(move |task| {
            let (store, scope, next) = (task.store(store), task.scope.clone(), outlet.build(task)?);
            let (held, before, deadline) = (Extent::default(), (0, Extent::default()), Timestamp::MAX);
            // Batches are dated by stream time, so they are never behind the watermark.
            task.let_watermark_through(node);
            let holder =
                task.drive(node, Holder { store, limits, held, before, deadline, is_last: false, scope, next });
            Ok(edge(move |record: Record<_, _>, _| holder.borrow_mut().keep(record.value)))
        });
        self.start_timer(batches.rekeyed())
    }
}

/// What the store holds.
#[derive(Clone, Copy, Default)]
struct Extent {
    first: u64,
    count: u64,
    bytes: usize,
}

struct Holder {
    /// By order of arrival.
    store: KeyValueStore<u64, Vec<u8>>,
    limits: Limits,
    held: Extent,
    /// The last attempt that added anything, and what was held before it.
    before: (u64, Extent),
    deadline: Timestamp,
    /// The next commit is the application's last.
    is_last: bool,
    scope: Rc<Scope>,
    next: Edge<(), Vec<Vec<u8>>>,
}

impl Holder {
    fn keep(&mut self, body: Vec<u8>) -> Result<()> {
        let attempt = self.scope.time.attempt.get();
        if attempt != self.before.0 {
            self.before = (attempt, self.held);
        }
        let key = self.held.first + self.held.count;
        self.count_in(&body);
        self.store.put(key, body)
    }

    fn count_in(&mut self, body: &[u8]) {
        if self.held.count == 0 {
            self.deadline = self.scope.now(Clock::Wall) + self.limits.duration;
            self.scope.wake_at(Clock::Wall, self.deadline);
        }
        (self.held.count, self.held.bytes) = (self.held.count + 1, self.held.bytes + body.len() + OVERHEAD);
        if self.is_full() {
            self.scope.wake_at(Clock::Stream, Timestamp::MIN);
        }
    }

    fn is_full(&self) -> bool {
        self.held.count >= self.limits.messages || self.held.bytes >= MOST_BYTES
    }

    fn release(&mut self, out: &mut dyn Outbox) -> Result<()> {
        let (Extent { first, count, bytes }, mut batch) = (self.held, Vec::new());
        let taken = count.min(self.limits.messages);
        for key in first..first + taken {
            batch.extend(self.store.delete(&key)?);
        }
        let bytes = bytes - batch.iter().map(|body| body.len() + OVERHEAD).sum::<usize>();
        // Keys are used again, so that the changelog gets one record for each in a commit.
        self.held = Extent { first: if taken == count { 0 } else { first + taken }, count: count - taken, bytes };
        let time = self.scope.now(Clock::Stream).max(Timestamp(0));
        self.scope.time.record.set(time);
        self.next.push(Record::new((), batch, time), out)
    }
}

impl Lifecycle for Holder {
    fn start(&mut self, _: &mut dyn Outbox) -> Result<()> {
        for entry in self.store.iter() {
            let (key, body) = entry?;
            self.held.first = key - self.held.count;
            self.count_in(&body);
        }
        Ok(())
    }

    fn wake(&mut self, _: Clock, out: &mut dyn Outbox) -> Result<()> {
        while self.held.count > 0 && (self.is_full() || self.deadline <= self.scope.now(Clock::Wall)) {
            self.release(out)?;
        }
        if self.held.count > 0 {
            self.scope.wake_at(Clock::Wall, self.deadline);
        }
        Ok(())
    }

    fn undo(&mut self) {
        if self.before.0 == self.scope.time.attempt.get() {
            self.held = self.before.1;
        }
    }

    fn wind_down(&mut self) -> bool {
        self.is_last = true;
        self.held.count > 0
    }

    fn flush(&mut self, out: &mut dyn Outbox) -> Result<()> {
        while self.is_last && self.held.count > 0 {
            self.release(out)?;
        }
        Ok(())
    }
}
