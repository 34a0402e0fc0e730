//! A worker's writer, with the choice of partitions.

use std::sync::Arc;

use hashbrown::HashMap;

use super::meters::Traffic;
use super::shelf::Shelf;
use crate::broker::{BrokerError, BrokerResult, Committed, Destination, Membership, Write, check_size};
use crate::codec::Stamper;
use crate::component::{Commons, Outbox, Target};
use crate::error::Result;
use crate::metrics::{Metrics, Tallies};
use crate::record::{Partition, RawRecord, TopicId, partition_for};
use crate::topology::Shape;

/// Everything that a worker's tasks write, from one commit to the next.
pub(crate) struct Transaction {
    commons: Commons,
    writer: Box<dyn Write>,
    shape: Arc<Shape>,
    /// By `TopicId`, so that the common case needs no hashing.
    listed: Vec<Option<Destination>>,
    named: HashMap<String, Destination>,
    /// Chosen topics that this transaction has failed to find, so that a run of such records asks only once.
    unknown: HashMap<String, BrokerError>,
    /// A failed look-up. Like a failed delivery, it is kept here, and nothing can commit after it.
    failure: Option<BrokerError>,
    /// Records without a key share one partition for each commit, which makes for large batches.
    keyless_turn: i32,
    /// How many records have been sent.
    pub sent: u64,
    /// The size limit of a record, while the output of the record in hand is held back.
    staging: Option<usize>,
    staged: Shelf<(Destination, i32)>,
    /// Whether a record has been refused since staging began.
    pub refused: bool,
    stamper: Stamper,
    tallies: Tallies,
    /// By a destination's handle.
    traffic: Vec<Option<Traffic>>,
}

impl Transaction {
    pub fn new(writer: Box<dyn Write>, shape: Arc<Shape>, worker: usize, metrics: &Metrics) -> Self {
        let (listed, keyless_turn) = (vec![None; shape.topics.len()], worker as i32);
        let (tallies, traffic) = (Tallies::new(metrics), Vec::new());
        Self {
            commons: Commons::default(),
            writer,
            shape,
            listed,
            named: HashMap::new(),
            unknown: HashMap::new(),
            failure: None,
            keyless_turn,
            sent: 0,
            staging: None,
            staged: Shelf::default(),
            refused: false,
            stamper: Stamper::default(),
            tallies,
            traffic,
        }
    }

    /// Looks each topic up again when it is next written, since it may have gained partitions.
    pub fn forget_topics(&mut self) {
        self.listed.fill(None);
        self.named.clear();
    }

    /// Returns a way to write to one partition of a changelog.
    pub fn changelog<'a>(&'a mut self, partition: &'a Partition) -> impl FnMut(&RawRecord<'_>) -> Result<()> + 'a {
        let mut destination = None;
        move |record| {
            if destination.is_none() {
                destination = self.named(&partition.topic)?;
            }
            let Some(destination) = destination else { return Ok(()) };
            self.count(destination, record);
            Ok(self.writer.send(destination, partition.number, record)?)
        }
    }

    /// Writes a record to every partition of a topic.
    pub fn broadcast(&mut self, topic: TopicId, record: &RawRecord<'_>) -> Result<()> {
        let Some(destination) = self.listed(topic)? else { return Ok(()) };
        self.sent += 1;
        Ok((0..destination.partitions).try_for_each(|partition| self.writer.send(destination, partition, record))?)
    }

    /// Holds output back until [`Self::unstage`].
    pub fn stage(&mut self, record_limit: usize) {
        (self.staging, self.refused) = (Some(record_limit), false);
    }

    /// Sends what was held back, or drops it.
    pub fn unstage(&mut self, keep: bool) -> Result<()> {
        self.staging = None;
        let mut staged = std::mem::take(&mut self.staged);
        for ((destination, partition), record) in staged.iter().filter(|_| keep) {
            self.count(destination, &record);
            self.writer.send(destination, partition, &record)?;
        }
        staged.clear();
        self.staged = staged;
        Ok(())
    }

    pub fn poll(&mut self) -> BrokerResult<()> {
        self.failure.clone().map_or_else(|| self.writer.poll(), Err)
    }

    pub fn flush(&mut self) -> BrokerResult<()> {
        self.failure.clone().map_or_else(|| self.writer.flush(), Err)
    }

    pub fn send_offsets(&mut self, offsets: &[(Partition, Committed)], member: &Membership) -> BrokerResult<()> {
        self.writer.send_offsets(offsets, member)
    }

    pub fn commit(&mut self) -> BrokerResult<()> {
        self.keyless_turn = (self.keyless_turn + 1) % i32::MAX;
        self.unknown.clear();
        self.writer.commit()
    }

    pub fn abort(self) {
        self.writer.abort();
    }

    #[inline]
    fn listed(&mut self, topic: TopicId) -> Result<Option<Destination>> {
        if self.listed[topic.0].is_none() {
            // Without one of its own topics the application is at fault, not the record in hand.
            let opened = self.open(&self.shape.topic(topic).name.clone());
            self.listed[topic.0] = opened.inspect_err(|error| self.failure = Some(error.clone()))?;
        }
        Ok(self.listed[topic.0])
    }

    /// Brings the metrics up to date, and returns how many records are queued.
    pub fn report(&self) -> usize {
        self.tallies.publish();
        self.writer.queued()
    }

    #[inline]
    fn count(&mut self, to: Destination, record: &RawRecord<'_>) {
        self.sent += 1;
        self.traffic[to.handle].iter().for_each(|traffic| traffic.count(record));
    }

    fn named(&mut self, topic: &str) -> Result<Option<Destination>> {
        if let Some(destination) = self.named.get(topic) {
            return Ok(Some(*destination));
        }
        let opened = self.unknown.get(topic).cloned().map_or_else(|| self.open(topic), Err);
        let destination = opened.inspect_err(|error| {
            self.refused = true;
            self.unknown.insert(topic.to_owned(), error.clone());
        })?;
        self.named.extend(destination.map(|destination| (topic.to_owned(), destination)));
        Ok(destination)
    }

    /// `None` once the transaction has failed.
    #[cold]
    fn open(&mut self, topic: &str) -> BrokerResult<Option<Destination>> {
        if self.failure.is_none() {
            match self.writer.open(topic) {
                Ok(destination) => {
                    self.traffic.resize_with(self.traffic.len().max(destination.handle + 1), || None);
                    self.traffic[destination.handle].get_or_insert_with(|| Traffic::produced(&self.tallies, topic));
                    return Ok(Some(destination));
                }
                Err(error @ BrokerError::Fatal(_)) => return Err(error),
                Err(error) => self.failure = Some(error),
            }
        }
        Ok(None)
    }
}

impl Outbox for Transaction {
    fn commons(&mut self) -> &mut Commons {
        &mut self.commons
    }

    fn partitions(&mut self, topic: TopicId) -> Result<Option<i32>> {
        Ok(self.listed(topic)?.map(|destination| destination.partitions))
    }

    fn send(&mut self, to: Target<'_>, record: &RawRecord<'_>) -> Result<()> {
        if self.shape.schema_ids.is_empty() { self.write(to, record) } else { self.write_stamped(to, record) }
    }
}

impl Transaction {
    /// A key's schema id has a say in its partition, as in Java.
    #[inline(never)]
    fn write_stamped(&mut self, to: Target<'_>, record: &RawRecord<'_>) -> Result<()> {
        let (Target::Topic(topic) | Target::PlacedBy(topic, _) | Target::Partition(topic, _)) = to else {
            return self.write(to, record);
        };
        let (ids, mut stamper) = (self.shape.schema_ids[topic.0], std::mem::take(&mut self.stamper));
        let sent = self.write(to, &stamper.stamp(ids, record));
        self.stamper = stamper;
        sent
    }

    fn write(&mut self, to: Target<'_>, record: &RawRecord<'_>) -> Result<()> {
        let destination = match to {
            Target::Topic(topic) | Target::PlacedBy(topic, _) | Target::Partition(topic, _) => self.listed(topic)?,
            Target::Named(topic) => self.named(topic)?,
        };
        let Some(destination) = destination else { return Ok(()) };
        let partition = match (to, record.key) {
            (Target::Partition(_, number), _) => number,
            (Target::Topic(topic), Some(key)) => {
                partition_for(&key[..key.len() - self.shape.topic(topic).key.unplaced], destination.partitions)
            }
            (Target::PlacedBy(_, key), _) | (_, Some(key)) => partition_for(key, destination.partitions),
            (_, None) => self.keyless_turn % destination.partitions,
        };
        let sent = if record.timestamp.0 < 0 {
            Err(format!("its timestamp, {}, is negative", record.timestamp.0))
        } else if let Some(limit) = self.staging {
            let checked = check_size(record, limit).map_err(|rejected| rejected.0);
            checked.map(|()| self.staged.push((destination, partition), record))
        } else {
            self.count(destination, record);
            self.writer.send(destination, partition, record).map_err(|rejected| rejected.0)
        };
        sent.map_err(|cause| {
            self.refused = true;
            let topic = match to {
                Target::Topic(topic) | Target::PlacedBy(topic, _) | Target::Partition(topic, _) => {
                    &self.shape.topic(topic).name
                }
                Target::Named(topic) => topic,
            };
            format!("cannot write a record to `{topic}`: {cause}").into()
        })
    }
}
