//! A shard's part on disk: its rows as of one commit, and the checkpoint that says which.

use std::ops::ControlFlow;

use serde::{Deserialize, Serialize};

use super::backend::{Database, Put};
use super::bytes::{Bytes, Direction, Limit, Span};
use super::disk::Lease;
use super::loan::{Lender, Loan};
use super::row::Row;
use super::timings::Timings;
use crate::error::{Error, Result};
use crate::time::Timestamp;

/// The version of the layout on disk. State of any other version is rebuilt from its changelog.
const FORMAT: u32 = 1;
/// Comes before the key of each row.
const ROW: u8 = b'r';
/// Sorts after every row, so that the files of a store whose keys only rise hardly overlap.
const CHECKPOINT: &[u8] = b"s";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Checkpoint {
    pub format: u32,
    /// The id of the changelog topic; `None` for an unlogged store.
    pub topic_id: Option<uuid::Uuid>,
    /// The next changelog offset to apply.
    pub offset: i64,
    /// The wall time at which the shard was last known to have missed nothing.
    pub current_at: Timestamp,
    /// No row expires before this.
    pub earliest_expiry: Timestamp,
}

impl Checkpoint {
    pub fn empty(topic_id: Option<u128>, now: Timestamp) -> Self {
        let topic_id = topic_id.map(uuid::Uuid::from_u128);
        Self { format: FORMAT, topic_id, offset: 0, current_at: now, earliest_expiry: Timestamp::MAX }
    }
}

pub(super) fn read_checkpoint(database: &dyn Database) -> Result<Checkpoint> {
    let mut json = Vec::new();
    if !database.get(CHECKPOINT, &mut json)? {
        return Err("it has no checkpoint".into());
    }
    match serde_json::from_slice(&json)? {
        checkpoint @ Checkpoint { format: FORMAT, .. } => Ok(checkpoint),
        Checkpoint { format, .. } => Err(format!("it has format {format}, and this version reads {FORMAT}").into()),
    }
}

/// Takes a key and its row, which may be absent.
pub(super) type PutRow<'a> = dyn FnMut(&[u8], Row<&[u8]>) -> Result<()> + 'a;

pub(super) struct Archive {
    /// Created by the first write. It is declared before the lease, so that it closes first.
    database: Option<Lender>,
    lease: Lease,
    /// No row has this key or a higher one.
    ceiling: Bytes,
    key: Vec<u8>,
    value: Vec<u8>,
    pub timings: Timings,
}

impl Archive {
    pub fn new(lease: Lease) -> Self {
        Self {
            database: None,
            lease,
            ceiling: Bytes::EMPTY,
            key: Vec::new(),
            value: Vec::new(),
            timings: Timings::default(),
        }
    }

    /// The bytes on disk.
    pub fn size(&self) -> u64 {
        self.database.as_ref().map_or(0, |database| database.size())
    }

    /// Opens what an earlier owner left, if anything. After an error, only [`Self::wipe`] is of use.
    pub fn reopen(&mut self) -> Result<Option<Checkpoint>> {
        if self.lease.stored.is_none() {
            return Ok(None);
        }
        let database = self.database.insert(self.lease.drive.open(&self.lease.name)?.into());
        let checkpoint = read_checkpoint(&**database)?;
        database.scan(&[ROW], CHECKPOINT, Direction::Backward, &mut |key, _| {
            self.ceiling = Bytes::after(&key[1..]);
            ControlFlow::Break(())
        })?;
        Ok(Some(checkpoint))
    }

    pub fn wipe(&mut self) -> Result<()> {
        self.database = None;
        self.ceiling = Bytes::EMPTY;
        self.lease.stored = self.lease.stored.and(Some(0));
        self.lease.drive.remove(&self.lease.name).map_err(|error| self.unwritable(&error))?;
        self.lease.stored = None;
        Ok(())
    }

    pub fn loan(&self) -> Option<Loan> {
        self.database.as_ref().map(|database| database.loan.clone())
    }

    pub fn ceiling(&self) -> &Bytes {
        &self.ceiling
    }

    pub fn get(&mut self, key: &[u8]) -> Result<Row<&[u8]>> {
        let Some(database) = &self.database else { return Ok(Row::ABSENT) };
        let _timing = self.timings.read();
        match read_row(&**database, key, &mut self.key, &mut self.value).map(|row| row.value.is_some()) {
            Ok(is_there) => Ok(Row::unpack(&self.value).filter(|_| is_there).unwrap_or(Row::ABSENT)),
            Err(error) => Err(self.discard(&error)),
        }
    }

    pub fn scan(
        &mut self,
        span: &Span,
        direction: Direction,
        visit: impl FnMut(&[u8], Row<&[u8]>) -> ControlFlow<()>,
    ) -> Result<()> {
        let Some(database) = &self.database else { return Ok(()) };
        let _timing = self.timings.scan();
        scan_rows(&**database, span, direction, [&mut self.key, &mut self.value], visit)
            .map_err(|error| self.discard(&error))
    }

    /// Writes the rows that `fill` puts, in rising key order, together with their checkpoint.
    pub fn write(&mut self, checkpoint: &Checkpoint, mut fill: impl FnMut(&mut PutRow) -> Result<()>) -> Result<()> {
        let _timing = self.timings.checkpoint();
        self.lease.stored.get_or_insert(0);
        let database = match self.database.take() {
            Some(database) => database,
            None => self.lease.drive.open(&self.lease.name).map_err(|error| self.unwritable(&error))?.into(),
        };
        self.key.clear();
        let mut is_codec_at_fault = false;
        let written = self.database.insert(database).write(&mut |put: &mut Put| {
            let mut has_put = true;
            let filled = fill(&mut |key, row| {
                put(row_key(key, &mut self.key), row.pack(&mut self.value)).inspect_err(|_| has_put = false)
            });
            filled.inspect_err(|_| is_codec_at_fault = has_put)?;
            put(CHECKPOINT, Some(&serde_json::to_vec(checkpoint)?))
        });
        written.map_err(|error| if is_codec_at_fault { error } else { self.unwritable(&error) })?;
        if let Some(last) = self.key.get(1..).filter(|&last| *last >= *self.ceiling) {
            self.ceiling = Bytes::after(last);
        }
        self.lease.stored = Some(checkpoint.offset);
        Ok(())
    }

    pub fn location(&self) -> String {
        self.lease.drive.locate(&self.lease.name)
    }

    fn unwritable(&self, cause: &Error) -> Error {
        let advice = "make room on that disk, or set `state.dir` to a writable folder; no committed data is lost";
        format!("cannot write to `{}`: {cause}; {advice}", self.location()).into()
    }

    /// Deletes state that cannot be read, so that the next start does not meet the same damage.
    fn discard(&mut self, cause: &Error) -> Error {
        let advice = match self.wipe() {
            Ok(()) => "it has been deleted, so start the application again to rebuild it from the changelog",
            Err(_) => "delete that folder, then start the application again to rebuild it from the changelog",
        };
        format!("the local state in `{}` is damaged: {cause}; {advice}", self.location()).into()
    }
}

pub(super) fn read_row<'a>(
    database: &dyn Database,
    key: &[u8],
    buffer: &mut Vec<u8>,
    value: &'a mut Vec<u8>,
) -> Result<Row<&'a [u8]>> {
    if database.get(row_key(key, buffer), value)? { Row::unpack(value).ok_or_else(malformed) } else { Ok(Row::ABSENT) }
}

pub(super) fn scan_rows(
    database: &dyn Database,
    span: &Span,
    direction: Direction,
    [start_buffer, end_buffer]: [&mut Vec<u8>; 2],
    mut visit: impl FnMut(&[u8], Row<&[u8]>) -> ControlFlow<()>,
) -> Result<()> {
    let end = match &span.end {
        Limit::Before(end) => row_key(end, end_buffer),
        Limit::End => CHECKPOINT,
    };
    let mut rows = Ok(());
    database.scan(row_key(&span.start, start_buffer), end, direction, &mut |key, value| {
        let Some(row) = Row::unpack(value) else {
            rows = Err(malformed());
            return ControlFlow::Break(());
        };
        visit(&key[1..], row)
    })?;
    rows
}

fn malformed() -> Error {
    "a row is malformed".into()
}

fn row_key<'a>(key: &[u8], buffer: &'a mut Vec<u8>) -> &'a [u8] {
    buffer.clear();
    buffer.push(ROW);
    buffer.extend_from_slice(key);
    buffer
}
