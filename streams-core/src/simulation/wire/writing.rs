//! A producer whose records linger, and whose requests may arrive after it has given up on them.

use super::Line;
use crate::broker::{BrokerError, BrokerResult, Committed, Destination, Membership, Rejected, Write};
use crate::record::{Partition, RawRecord, Record};
use crate::simulation::world::World;

/// A larger record goes at once, so that the broker can refuse it for its size.
const LARGEST_LINGERING: usize = 512;

type Queued = (Destination, i32, Record<Option<Vec<u8>>, Option<Vec<u8>>>);

struct Producer {
    client: Box<dyn Write>,
    queue: Vec<Queued>,
}

impl Producer {
    fn deliver(&mut self) {
        for (to, partition, Record { key, value, timestamp, headers }) in self.queue.drain(..) {
            let record = Record { key: key.as_deref(), value: value.as_deref(), timestamp, headers };
            self.client.send(to, partition, &record).expect("only small records linger");
        }
    }
}

pub(super) struct Writer {
    /// The first failure spends it.
    producer: BrokerResult<Producer>,
    /// Spent by the broker's refusal, and so still able to abort.
    refused: Option<Producer>,
    line: Line,
    lingers: bool,
}

impl Writer {
    pub fn new(client: Box<dyn Write>, line: Line) -> Self {
        let world = World::current();
        let lingers = world.hazard.get() == 0.0 || world.rng().bool();
        Self { producer: Ok(Producer { client, queue: Vec::new() }), refused: None, line, lingers }
    }

    fn producer(&mut self) -> BrokerResult<&mut Producer> {
        self.producer.as_mut().map_err(|error| error.clone())
    }

    fn wait_for_room(&mut self) {
        let world = World::current();
        let instance = world.instance(self.line.0);
        if let Some(left) = instance.clogged_writes.get().checked_sub(1) {
            instance.clogged_writes.set(left);
            world.run_for(instance.blueprint.settings.transaction_timeout);
            self.producer = Err(BrokerError::Unavailable("the queue stayed full".into()));
        }
    }

    fn request(
        &mut self,
        name: &str,
        request: impl FnOnce(&mut Producer) -> BrokerResult<()> + 'static,
    ) -> BrokerResult<()> {
        let line = self.line;
        if self.producer.is_ok() && line.check().is_ok() && line.is_unlucky(0.5) {
            let timed_out = Err(BrokerError::Unavailable(format!("{name} timed out, and is still on its way")));
            let (world, mut producer) = (World::current(), std::mem::replace(&mut self.producer, timed_out)?);
            world.after(world.any_delay(), move |_| drop(request(&mut producer)));
            return self.producer().map(drop);
        }
        let producer = self.producer()?;
        line.call(name, || request(producer)).inspect_err(|error| {
            let spent = std::mem::replace(&mut self.producer, Err(error.clone()));
            self.refused = spent.ok().filter(|_| matches!(error, BrokerError::Aborted(_)));
        })
    }
}

impl Write for Writer {
    fn open(&mut self, topic: &str) -> BrokerResult<Destination> {
        let (line, producer) = (self.line, self.producer()?);
        line.call("open", || producer.client.open(topic))
    }

    fn send(&mut self, to: Destination, partition: i32, record: &RawRecord<'_>) -> Result<(), Rejected> {
        if self.producer.is_ok() {
            self.wait_for_room();
        }
        if let Err(error) = self.line.check() {
            self.producer = Err(error);
        }
        let Ok(producer) = &mut self.producer else { return Ok(()) };
        World::current().audit.borrow_mut().note_record(record.value.unwrap_or_default());
        let size: usize = [record.key, record.value].into_iter().flatten().map(<[u8]>::len).sum();
        if self.lingers && size <= LARGEST_LINGERING && record.headers.is_empty() {
            let record = record.clone().into_owned();
            producer.queue.push((to, partition, record));
            return Ok(());
        }
        producer.deliver();
        producer.client.send(to, partition, record)
    }

    fn poll(&mut self) -> BrokerResult<()> {
        self.producer()?.client.poll()
    }

    fn flush(&mut self) -> BrokerResult<()> {
        self.request("flush", |producer| {
            producer.deliver();
            producer.client.flush()
        })
    }

    fn send_offsets(&mut self, offsets: &[(Partition, Committed)], member: &Membership) -> BrokerResult<()> {
        let (offsets, member) = (offsets.to_vec(), member.clone());
        self.request("send_offsets", move |producer| {
            producer.client.send_offsets(&offsets, &member)?;
            World::current().audit.borrow_mut().note_offsets(&offsets, &member);
            Ok(())
        })
    }

    fn commit(&mut self) -> BrokerResult<()> {
        // The broker has checked the generation already, so this is the most dangerous moment to freeze.
        (0..4).for_each(|_| self.line.moment("the end of a transaction"));
        self.request("commit", |producer| {
            producer.deliver();
            producer.client.commit()
        })
    }

    fn abort(self: Box<Self>) {
        if let Some(producer) = self.producer.ok().or(self.refused) {
            let abort = || {
                producer.client.abort();
                Ok(())
            };
            self.line.call("abort", abort).ok();
        }
    }
}
