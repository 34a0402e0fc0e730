//! A task's inputs, and whose turn it is.
//!
//! The earliest head record goes first. An input without a head is awaited until it has been read up to an end
//! that was looked up after the chosen record was committed. So the order does not depend on how fetches arrive.

use std::time::Duration;

use super::meters::{Traffic, report_offsets};
use super::patience::Patience;
use super::setback::{Setback, Stage};
use super::shelf::Shelf;
use super::watermark::Report;
use super::{Fault, catch_panic};
use crate::broker::{Admin, Edge, Feed};
use crate::component::{Outbox, Scope};
use crate::error::{Error, Result};
use crate::metrics::catalog::RECORD_AGE;
use crate::metrics::{Histogram, Sheet};
use crate::record::{Origin, Partition, RawRecord};
use crate::time::{Now, Timestamp};
use crate::topology::Reader;

/// How many keys are announced at once, so that a large store's cache misses overlap.
const FORESIGHT: usize = 32;

pub(super) struct Input {
    pub partition: Partition,
    feed: Box<dyn Feed>,
    readers: Vec<Box<dyn Reader>>,
    /// Whether it is a repartition topic, where a record without a key is a watermark.
    internal: bool,
    /// A record dated after this is a bad one.
    horizon: Timestamp,
    /// The offset and time of the record that the readers hold.
    head: Option<(i64, Timestamp)>,
    /// The head record as it was read, in a task that keeps an undo log, or if it could not be decoded.
    copy: Shelf<()>,
    keeps_copies: bool,
    /// Records below this offset were committed before each input's `known_end` was looked up.
    covered: i64,
    known_end: i64,
    pub patience: Patience,
    traffic: Traffic,
    /// The earliest time among the records released since the last commit.
    oldest: Timestamp,
    age: Histogram,
}

pub(super) enum Turn {
    Of(usize),
    /// A watermark has been read, after everything before it in its input was processed.
    Watermark(usize, Box<Report>),
    /// The head record cannot be decoded.
    Bad(usize, Box<Setback>),
    /// Nothing can go until the broker sends more.
    Nobody,
}

impl Input {
    pub fn new(
        partition: Partition,
        feed: Box<dyn Feed>,
        readers: Vec<Box<dyn Reader>>,
        internal: bool,
        wait: Option<Duration>,
        scope: &Scope,
    ) -> Self {
        let age = scope.tallies.metrics.series(&RECORD_AGE, [&partition.topic]);
        let traffic = Traffic::consumed(&scope.tallies, &partition.topic);
        Self {
            partition,
            feed,
            readers,
            internal,
            horizon: Timestamp::MAX,
            head: None,
            copy: Shelf::default(),
            keeps_copies: false,
            covered: 0,
            known_end: 0,
            // A repartition topic's watermarks would start the wait afresh for ever.
            patience: Patience::new(wait.map(|wait| if internal { Duration::ZERO } else { wait })),
            traffic,
            oldest: Timestamp::MAX,
            age,
        }
    }

    pub fn committed(&mut self, now: Now) {
        if self.oldest != Timestamp::MAX {
            self.age.observe(now.wall.since(std::mem::replace(&mut self.oldest, Timestamp::MAX)));
        }
    }

    pub fn report(&self, sheet: &mut Sheet, committed: i64) {
        report_offsets(sheet, &self.partition, committed, self.feed.end());
    }

    pub fn refuse_after(&mut self, horizon: Timestamp) {
        self.horizon = if self.internal { Timestamp::MAX } else { horizon };
    }

    /// The head record's time, and the watermark that its topic's own rule takes from it.
    pub fn head_times(&self) -> (Timestamp, Option<Timestamp>) {
        let ruled = self.readers.iter().filter_map(|reader| reader.watermark()).min();
        (self.head.map_or(Timestamp::MIN, |(_, time)| time), ruled)
    }

    /// The offset of the first record that has not been processed.
    pub fn position(&self) -> i64 {
        self.head.map_or_else(|| self.feed.position(), |(offset, _)| offset)
    }

    /// Whether the broker has more for an input that is holding the task up.
    pub fn is_behind(&self) -> bool {
        self.head.is_none() && !self.feed.is_drained()
    }

    /// Has the inputs' ends looked up again before this one's next record goes.
    pub fn forget_ends(&mut self) {
        self.covered = 0;
    }

    pub fn has_head(&self) -> bool {
        self.head.is_some()
    }

    pub fn keep_copies(&mut self) {
        self.keeps_copies = true;
    }

    /// Where the head record was read.
    pub fn origin(&self) -> Origin<'_> {
        Origin { topic: &self.partition.topic, partition: self.partition.number, offset: self.position() }
    }

    /// Only after [`Self::keep_copies`].
    pub fn head_bytes(&self) -> RawRecord<'_> {
        only_record(&self.copy)
    }

    pub fn skip_head(&mut self) {
        self.head = None;
    }

    /// Sends the head record down the graph. If that fails, it is still the head.
    #[inline]
    pub fn release(&mut self, index: usize, scope: &Scope, out: &mut dyn Outbox) -> Result<()> {
        let Some((offset, time)) = self.head else { return Ok(()) };
        scope.reading.set(Some((index, offset)));
        self.oldest = self.oldest.min(time);
        scope.time.record.set(time);
        scope.time.stream.update(|stream| stream.max(time));
        for reader in &mut self.readers {
            reader.release(out)?;
        }
        scope.reading.set(None);
        self.head = None;
        Ok(())
    }

    /// Decodes the head record again, from its copy.
    pub fn reload(&mut self) -> Result<(), Box<Setback>> {
        let time = decode(&mut self.readers, &only_record(&self.copy), self.horizon);
        self.set_head(self.position(), time)
    }

    /// Returns a turn if what it reads needs one at once.
    #[inline]
    fn load(&mut self, index: usize) -> Result<Option<Turn>, Fault> {
        let Some((offset, record)) = self.feed.next()? else { return Ok(None) };
        if self.internal && record.key.is_none() {
            let report = Report::decode(record.value).map_err(|error| error.context(&self.partition))?;
            return Ok(Some(Turn::Watermark(index, Box::new(report))));
        }
        self.traffic.count(&record);
        let time = decode(&mut self.readers, &record, self.horizon);
        if self.keeps_copies || time.is_err() {
            self.copy.clear();
            self.copy.push((), &record);
        }
        if offset % FORESIGHT as i64 == 0 {
            self.look_ahead();
        }
        Ok(self.set_head(offset, time).err().map(|setback| Turn::Bad(index, setback)))
    }

    /// Tells the readers which keys are coming. A key that fails here fails again in its turn, and is dealt with then.
    #[inline(never)]
    fn look_ahead(&mut self) {
        for reader in &mut self.readers {
            catch_panic(|| reader.expect(&mut (0..FORESIGHT).map_while(|ahead| self.feed.peek(ahead)))).ok();
        }
    }

    /// Even an unreadable record becomes the head, so that a commit stops before it.
    #[inline]
    fn set_head(&mut self, offset: i64, time: Result<Timestamp>) -> Result<(), Box<Setback>> {
        self.head = Some((offset, *time.as_ref().unwrap_or(&Timestamp::MAX)));
        time.map(drop).map_err(|error| Box::new(Setback { stage: Stage::Decoding, error }))
    }
}

fn only_record(copy: &Shelf<()>) -> RawRecord<'_> {
    copy.iter().next().expect("a head record that can fail has been copied").1
}

#[inline]
fn decode(readers: &mut [Box<dyn Reader>], record: &RawRecord<'_>, horizon: Timestamp) -> Result<Timestamp> {
    let time = catch_panic(|| readers.iter_mut().try_fold(record.timestamp, |_, reader| reader.load(record)))??;
    if time <= horizon { Ok(time) } else { Err(from_the_future(time)) }
}

#[cold]
fn from_the_future(Timestamp(time): Timestamp) -> Error {
    format!(
        "its timestamp, {time}, is too far ahead of the clock, and would make other records late; mend the \
         producer's clock or the topic's `timestamp =`, or raise `timestamp.max.ahead.ms`"
    )
    .into()
}

pub(super) fn next_turn(inputs: &mut [Input], admin: &dyn Admin) -> Result<Turn, Fault> {
    let (mut earliest, mut all_have_heads) = (None, true);
    for (index, input) in inputs.iter_mut().enumerate() {
        if input.head.is_none()
            && let Some(turn) = input.load(index)?
        {
            return Ok(turn);
        }
        match input.head {
            Some((offset, time)) if earliest.is_none_or(|(_, _, best)| time < best) => {
                earliest = Some((index, offset, time));
            }
            Some(_) => {}
            None => all_have_heads = false,
        }
    }
    let Some((index, offset, _)) = earliest else { return Ok(Turn::Nobody) };
    if all_have_heads || !inputs[index].patience.awaits_backlog() {
        return Ok(Turn::Of(index));
    }
    if offset >= inputs[index].covered {
        look_up_ends(inputs, admin)?;
    }
    let mut awaited = false;
    for input in inputs.iter_mut().filter(|input| input.head.is_none()) {
        let position = input.feed.position();
        awaited |= position < input.known_end || input.patience.awaits_producer(position);
    }
    Ok(if awaited { Turn::Nobody } else { Turn::Of(index) })
}

/// The ends count open transactions, whose markers reach their partitions one at a time.
fn look_up_ends(inputs: &mut [Input], admin: &dyn Admin) -> Result<(), Fault> {
    let partitions: Vec<_> = inputs.iter().map(|input| input.partition.clone()).collect();
    let stable = admin.offsets(&partitions, Edge::Stable)?;
    let ends = admin.offsets(&partitions, Edge::End)?;
    for ((input, stable), end) in inputs.iter_mut().zip(stable).zip(ends) {
        input.covered = input.head.map_or(stable, |(offset, _)| stable.max(offset + 1));
        input.known_end = end;
    }
    Ok(())
}
