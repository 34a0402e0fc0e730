//! What becomes of a record that fails: a dead letter, another try, or the end of the application.
//!
//! While a task keeps an undo log, a record's output is staged, and its stores remember what it replaces.

use std::time::Duration;

use tracing::warn;

use super::inputs::Input;
use super::{Fault, Services, Transaction};
use crate::broker::record_limit;
use crate::component::{Outbox, Target};
use crate::error::{Error, Result};
use crate::metrics::catalog::{DEAD_LETTERS, RETRIES};
use crate::record::{Origin, RawRecord};
use crate::time::{Backoff, Now, Timestamp, secs};

const LONGEST_MESSAGE: usize = 4096;
/// A task logs one dead letter in this time; the topic has them all.
const LOG_INTERVAL: Duration = secs(1);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stage {
    Decoding,
    Processing,
    Panic,
    Producing,
}

impl Stage {
    fn name(self) -> &'static str {
        match self {
            Self::Decoding => "decoding",
            Self::Processing => "processing",
            Self::Panic => "panic",
            Self::Producing => "producing",
        }
    }
}

/// The failure of an input's head record.
pub(super) struct Setback {
    pub stage: Stage,
    pub error: Error,
}

impl Setback {
    /// For a record that has left no trace, and can be neither set aside nor put off.
    pub fn into_fault(self, origin: Origin<'_>) -> Fault {
        if self.error.is_transient() {
            return Fault::Fatal(self.error.context(format_args!("at {origin}")));
        }
        Fault::Unreadable(self.error.context(format_args!("bad record at {origin}")))
    }
}

/// A head record that waits for an outage to end.
#[derive(Clone, Copy)]
struct Retry {
    input: usize,
    offset: i64,
    backoff: Backoff,
    /// `None` once it is being tried again.
    at: Option<Duration>,
}

/// The part of a task that deals with setbacks.
pub(super) struct Safeguard {
    /// Without an undo log, only a record that is still to be decoded can be put off.
    pub undoes: bool,
    pub record_limit: usize,
    attempts: u64,
    retry: Option<Retry>,
    quiet_until: Duration,
}

impl Safeguard {
    pub fn new(services: &Services, undoes: bool) -> Self {
        let record_limit = record_limit(&services.blueprint.settings);
        Self { undoes, record_limit, attempts: 0, retry: None, quiet_until: Duration::ZERO }
    }

    pub fn next_attempt(&mut self) -> u64 {
        self.attempts += 1;
        self.attempts
    }

    /// When the record that is waiting will be tried again.
    pub fn retry_at(&self) -> Option<Duration> {
        self.retry?.at
    }

    /// The input whose head is due to be tried again.
    pub fn take_due(&mut self, now: Now) -> Option<usize> {
        let retry = self.retry.as_mut()?;
        retry.at.take_if(|at| *at <= now.uptime).map(|_| retry.input)
    }

    /// Deals with the head record of `input`, whose effects have been undone.
    pub fn settle(
        &mut self,
        (index, input): (usize, &mut Input),
        setback: Setback,
        services: &Services,
        out: &mut Transaction,
        now: Now,
    ) -> Result<(), Fault> {
        let (blueprint, origin) = (&services.blueprint, input.origin());
        if setback.error.is_transient() {
            let earlier = self.retry.filter(|retry| (retry.input, retry.offset) == (index, origin.offset));
            let mut backoff = earlier.map_or_else(Backoff::default, |retry| retry.backoff);
            let delay = backoff.next_delay();
            self.retry = Some(Retry { input: index, offset: origin.offset, backoff, at: Some(now.uptime + delay) });
            if setback.error.is_awaited() {
                return Ok(());
            }
            blueprint.metrics.series(&RETRIES, [&origin.topic]).increment();
            self.log(format_args!("trying {origin} again in {delay:?}: {}", setback.error), services, now);
            return Ok(());
        }
        self.set_aside((input.head_bytes(), origin), setback, services, out, now)
            .map_err(|it| it.into_fault(origin))?;
        input.skip_head();
        Ok(())
    }

    /// Writes a bad record's dead letter, or else returns its setback.
    pub fn set_aside(
        &mut self,
        (record, origin): (RawRecord<'_>, Origin<'_>),
        setback: Setback,
        services: &Services,
        out: &mut Transaction,
        now: Now,
    ) -> Result<(), Setback> {
        let blueprint = &services.blueprint;
        let Some(topic) = blueprint.shape.dead_letters else { return Err(setback) };
        let letter = letter(record, origin, &setback, blueprint.settings.horizon(now.wall), now.wall);
        if let Err(refusal) = out.send(Target::Topic(topic), &letter) {
            let error = setback.error.context(format_args!("its dead letter failed too ({refusal})"));
            return Err(Setback { error, ..setback });
        }
        blueprint.metrics.series(&DEAD_LETTERS, [&origin.topic, &setback.stage.name()]).increment();
        self.log(format_args!("dead letter from {origin}: {}", setback.error), services, now);
        Ok(())
    }

    fn log(&mut self, message: std::fmt::Arguments<'_>, services: &Services, now: Now) {
        if now.uptime >= self.quiet_until {
            self.quiet_until = now.uptime + LOG_INTERVAL;
            warn!("{message}");
            services.blueprint.metrics.note_error(now.wall, message);
        }
    }
}

fn letter<'a>(
    mut record: RawRecord<'a>,
    origin: Origin<'_>,
    setback: &Setback,
    horizon: Timestamp,
    wall: Timestamp,
) -> RawRecord<'a> {
    let mut message = setback.error.to_string();
    message.truncate(message.floor_char_boundary(LONGEST_MESSAGE));
    let mut add = |name: &str, text: &str| record.headers.add(["__streams.errors.", name].concat(), text);
    add("exception", setback.stage.name());
    add("message", &message);
    add("stacktrace", &message);
    add("topic", origin.topic);
    add("partition", &origin.partition.to_string());
    add("offset", &origin.offset.to_string());
    // A broker would refuse either kind.
    if !(Timestamp(0)..=horizon).contains(&record.timestamp) {
        add("timestamp", &record.timestamp.0.to_string());
        record.timestamp = wall;
    }
    record
}
