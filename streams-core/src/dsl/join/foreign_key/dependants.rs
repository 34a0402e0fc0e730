//! The side that refers: its rows, sorted by foreign key, and a copy of each one's partner.

use std::rc::Rc;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::hold::Hold;
use super::latest::Latest;
use super::{Answer, Subscription};
use crate::codec::{Data, Key};
use crate::component::{Outbox, Scope};
use crate::dsl::join::Matches;
use crate::dsl::repartition::Internal;
use crate::error::Result;
use crate::record::{Headers, Record};
use crate::store::{KeyValueStore, Parts};
use crate::time::{Clock, Timestamp};
use crate::topology::{Assembly, Edge, Lifecycle, NodeId, StoreHandle};

/// Rows joined again before the worker has a chance to commit. The fault simulation needs many slices of few rows.
const SLICE: usize = if cfg!(test) { 2 } else { 4096 };

type ForeignKey<V, F> = dyn Fn(&V) -> Option<F> + Send + Sync;
type Join<V, T, R> = dyn Fn(&V, Option<&T>) -> Option<R> + Send + Sync;

/// What all the tasks of one join share.
pub(super) struct Plan<K, V, F, T, R> {
    pub name: String,
    pub references: StoreHandle<K, Option<F>>,
    pub rows: StoreHandle<(F, K), Dependant<V>>,
    pub partners: StoreHandle<F, Partner<T>>,
    pub unfinished: StoreHandle<F, FanOut<K>>,
    pub subscriptions: Internal<F, Subscription>,
    pub is_left: bool,
    pub foreign_key: Box<ForeignKey<V, F>>,
    pub join: Box<Join<V, T, R>>,
}

/// A row; whether it may have an earlier result to delete; and its headers, if it had to wait for its partner.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Dependant<V>(V, bool, Headers);

#[derive(Clone, Serialize, Deserialize)]
pub(super) enum Partner<T> {
    Awaited,
    Absent,
    Present(T),
}

/// Joining all the dependants of one partner again.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct FanOut<K> {
    /// The last row done.
    after: Option<K>,
    /// The timestamp and headers of the partner's change. `None` for the answer that the rows were waiting for.
    cause: Option<(Timestamp, Headers)>,
}

pub(super) struct Dependants<K, V, F, T, R> {
    plan: Arc<Plan<K, V, F, T, R>>,
    /// Each row's foreign key.
    references: KeyValueStore<K, Option<F>>,
    rows: KeyValueStore<(F, K), Dependant<V>>,
    /// An entry for each foreign key that has rows here.
    partners: KeyValueStore<F, Partner<T>>,
    /// The fan-out that a slice cut short. The task's input waits for it, so there is at most one.
    unfinished: KeyValueStore<F, FanOut<K>>,
    /// How many more rows this slice may join again.
    credit: usize,
    /// Only if something downstream uses the watermark.
    hold: Option<Hold>,
    latest: Option<Latest<K, V>>,
    scope: Rc<Scope>,
    matches: Matches,
    subscriptions: Edge<F, Subscription>,
    next: Edge<K, Option<R>>,
}

impl<K: Key, V: Data, F: Key, T: Data, R> Dependants<K, V, F, T, R> {
    pub fn open(plan: Arc<Plan<K, V, F, T, R>>, task: &mut Assembly, node: NodeId, next: Edge<K, Option<R>>) -> Self {
        Self {
            references: task.store(plan.references),
            rows: task.store(plan.rows),
            partners: task.store(plan.partners),
            unfinished: task.store(plan.unfinished),
            credit: SLICE,
            hold: Hold::open(task, node, &plan.name),
            latest: Latest::open(task, node),
            scope: task.scope.clone(),
            matches: Matches::open(task, &plan.name),
            subscriptions: plan.subscriptions.writer(),
            next,
            plan,
        }
    }

    /// One of this side's rows has changed.
    pub fn change(&mut self, change: Record<K, Option<V>>, out: &mut dyn Outbox) -> Result<()> {
        let Some(latest) = self.latest.as_mut().filter(|latest| latest.takes_change()) else {
            return self.apply(change, false, out);
        };
        if latest.hold(change)? { self.apply_latest(out) } else { Ok(()) }
    }

    fn apply_latest(&mut self, out: &mut dyn Outbox) -> Result<()> {
        let Some(mut latest) = self.latest.take() else { return Ok(()) };
        let applied = latest.release(|change, owes_result| self.apply(change, owes_result, out));
        self.latest = Some(latest);
        applied
    }

    fn apply(&mut self, change: Record<K, Option<V>>, owes_result: bool, out: &mut dyn Outbox) -> Result<()> {
        let Record { key, value, timestamp, headers } = change;
        let (old, new) = (self.references.get(&key)?, value.as_ref().map(&self.plan.foreign_key));
        let (existed, referred, is_same) = (old.is_some(), matches!(old, Some(Some(_))), old == new);
        let mut left_behind = Timestamp::MIN;
        if !is_same {
            self.references.set(&key, new.clone(), timestamp)?;
            if let Some(Some(foreign_key)) = old {
                left_behind = self.leave(foreign_key, &key, timestamp, out)?;
            }
        }

        let (value, timestamp) = match (value, new.flatten()) {
            (Some(row), Some(foreign_key)) => {
                let joined = self.join_now(&row, &foreign_key, timestamp, out)?;
                let kept = if joined.is_none() { headers.clone() } else { Headers::default() };
                self.rows.set(&Parts((&foreign_key, &key)), Some(Dependant(row, referred, kept)), timestamp)?;
                let may_delete = owes_result || referred && !is_same;
                match joined {
                    Some((result, since)) if result.is_some() || may_delete => (result, timestamp.max(since)),
                    _ => return Ok(()),
                }
            }
            (row, _) => {
                row.iter().for_each(|_| self.matches.count(false));
                match self.plan.is_left {
                    true if row.is_some() || existed => (row.and_then(|row| (self.plan.join)(&row, None)), timestamp),
                    false if referred => (None, timestamp.max(left_behind)),
                    _ => return Ok(()),
                }
            }
        };
        self.next.push(Record { key, value, timestamp, headers }, out)
    }

    /// The row's result and its partner's timestamp, unless the partner has to be awaited.
    fn join_now(
        &mut self,
        row: &V,
        foreign_key: &F,
        timestamp: Timestamp,
        out: &mut dyn Outbox,
    ) -> Result<Option<(Option<R>, Timestamp)>> {
        let subscribed = self.partners.read_stamped(foreign_key, |entry| {
            entry.map(|(partner, since)| {
                let (partner, since) = partner.known(since)?;
                self.matches.count(partner.is_some());
                Some(((self.plan.join)(row, partner), since))
            })
        })?;
        if subscribed.is_none() {
            self.partners.set(foreign_key, Some(Partner::Awaited), timestamp)?;
            self.hold.iter_mut().for_each(|hold| hold.begin(timestamp));
            let start = Subscription::Start(self.scope.partition);
            self.subscriptions.push(Record::new(foreign_key.clone(), start, timestamp), out)?;
        } else if self.hold.is_some()
            && self
                .partners
                .read_stamped(foreign_key, |it| matches!(it, Some((Partner::Awaited, since)) if timestamp < since))?
        {
            // The watermark has to wait for the earliest of the rows that await this partner.
            self.replace_partner(foreign_key, Some(Partner::Awaited), timestamp)?;
            self.hold.iter_mut().for_each(|hold| hold.begin(timestamp));
        }
        Ok(subscribed.flatten())
    }

    /// Takes a row off its foreign key, and gives the timestamp of the partner that it had.
    fn leave(&mut self, foreign_key: F, key: &K, timestamp: Timestamp, out: &mut dyn Outbox) -> Result<Timestamp> {
        self.rows.set(&Parts((&foreign_key, key)), None, timestamp)?;
        let since = self.partners.read_stamped(&foreign_key, |entry| {
            entry.and_then(|(partner, since)| partner.known(since)).map_or(Timestamp::MIN, |(_, since)| since)
        })?;
        if self.rows.prefix(&Parts(&foreign_key)).next_with(|_| ())?.is_none() {
            self.replace_partner(&foreign_key, None, timestamp)?;
            self.subscriptions
                .push(Record::new(foreign_key, Subscription::End(self.scope.partition), timestamp), out)?;
        }
        Ok(since)
    }

    /// A partner has been sent: for the first time, or because it has changed.
    pub fn hear(&mut self, answer: Record<F, Answer<T>>, out: &mut dyn Outbox) -> Result<()> {
        let Record { key: foreign_key, value: (partner, since), timestamp, headers } = answer;
        // Its last dependant may have left while it was on its way.
        if !self.partners.contains(&foreign_key)? {
            return Ok(());
        }
        let awaited =
            self.replace_partner(&foreign_key, Some(partner.map_or(Partner::Absent, Partner::Present)), since)?;
        let work = FanOut { after: None, cause: (!awaited).then_some((timestamp, headers)) };
        // An answer must never become a dead letter, or all its dependants would stay wrong.
        let may_be_undone = self.scope.time.attempt.get() != 0;
        if may_be_undone { self.put_off(foreign_key, work) } else { self.fan_out(foreign_key, work, out) }
    }

    /// Leaves the work to a wake-up, which comes before the next record.
    fn put_off(&mut self, foreign_key: F, work: FanOut<K>) -> Result<()> {
        self.scope.wake_at(Clock::Stream, Timestamp::MIN);
        self.unfinished.put(foreign_key, work)
    }

    /// Says whether the old one was still awaited.
    fn replace_partner(&mut self, foreign_key: &F, partner: Option<Partner<T>>, since: Timestamp) -> Result<bool> {
        self.partners.modify(foreign_key, Headers::default(), |row| {
            let awaited = matches!(row.value, Some(Partner::Awaited));
            self.hold.iter_mut().filter(|_| awaited).for_each(|hold| hold.end(row.timestamp));
            (row.value, row.timestamp) = (partner, since);
            awaited
        })
    }

    fn fan_out(&mut self, foreign_key: F, FanOut { mut after, cause }: FanOut<K>, out: &mut dyn Outbox) -> Result<()> {
        let known = self.partners.read_stamped(&foreign_key, |entry| {
            let (partner, since) = entry.and_then(|(partner, since)| partner.known(since))?;
            Some((partner.cloned(), since))
        })?;
        let Some((partner, since)) = known else { return Ok(()) };
        let mut rows = match &after {
            None => self.rows.prefix(&Parts(&foreign_key)),
            Some(key) => self.rows.prefix_after(&Parts(&foreign_key), &Parts((&foreign_key, key))),
        };
        while self.credit > 0 {
            let joined = rows.next_with(|Dependant(row, may_have_result, headers)| {
                ((self.plan.join)(row, partner.as_ref()), *may_have_result, headers.clone())
            })?;
            let Some(Record { key: (_, key), value: (value, may_have_result, headers), timestamp, .. }) = joined else {
                return Ok(());
            };
            self.matches.count(partner.is_some());
            self.credit -= 1;
            if self.credit == 0 {
                after = Some(key.clone());
            }
            if value.is_some() || may_have_result || cause.is_some() {
                // The stored row is out of date if a change of it is waiting.
                if let Some(latest) = &mut self.latest
                    && latest.takes_over(&key)?
                {
                    continue;
                }
                let (timestamp, headers) = cause.clone().unwrap_or((timestamp.max(since), headers));
                self.scope.time.record.set(timestamp);
                self.next.push(Record { key, value, timestamp, headers }, out)?;
            }
        }
        self.put_off(foreign_key, FanOut { after, cause })
    }
}

impl<K: Key, V: Data, F: Key, T: Data, R> Lifecycle for Dependants<K, V, F, T, R> {
    fn start(&mut self, _: &mut dyn Outbox) -> Result<()> {
        if self.unfinished.iter().next_with(|_| ())?.is_some() {
            self.scope.wake_at(Clock::Stream, Timestamp::MIN);
        }
        if let Some(hold) = &mut self.hold {
            let mut partners = self.partners.iter();
            while let Some(partner) = partners.next_with(|partner| matches!(partner, Partner::Awaited))? {
                if partner.value {
                    hold.begin(partner.timestamp);
                }
            }
        }
        Ok(())
    }

    fn advance(&mut self, _: &mut dyn Outbox) -> Result<()> {
        self.hold.iter().for_each(Hold::advance);
        Ok(())
    }

    fn wake(&mut self, clock: Clock, out: &mut dyn Outbox) -> Result<()> {
        if clock == Clock::Stream
            && let Some(Record { key: foreign_key, value: rest, .. }) = self.unfinished.iter().take_next()?
        {
            if self.credit == 0 {
                self.credit = SLICE;
                // Even if this finishes it: only a wake-up that is still due ends the worker's slice.
                self.scope.wake_at(Clock::Stream, Timestamp::MIN);
            }
            self.fan_out(foreign_key, rest, out)?;
        }
        Ok(())
    }

    fn undo(&mut self) {
        self.hold.iter_mut().for_each(Hold::undo);
    }

    fn flush(&mut self, out: &mut dyn Outbox) -> Result<()> {
        self.apply_latest(out)?;
        self.hold.iter().for_each(Hold::flush);
        Ok(())
    }
}

impl<T> Partner<T> {
    /// The row and its timestamp, once they have been heard. An absent row has no time.
    fn known(&self, since: Timestamp) -> Option<(Option<&T>, Timestamp)> {
        match self {
            Self::Awaited => None,
            Self::Absent => Some((None, Timestamp::MIN)),
            Self::Present(row) => Some((Some(row), since)),
        }
    }
}
