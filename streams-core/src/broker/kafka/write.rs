//! Writing, and transactions.

use std::ffi::CString;
use std::ptr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use c::rd_kafka_vtype_t as Argument;
use hashbrown::HashMap;
use rdkafka::bindings as c;
use rdkafka::error::RDKafkaErrorCode as Code;

use super::client::{Client, Event, Queue};
use super::courier::Courier;
use super::epoch;
use super::errors::Failure;
use super::native::{Owned, c_millis, c_string, text};
use super::properties::Properties;
use super::request::REQUEST_TIMEOUT;
use super::topics::{Topic, commit_list};
use super::{GroupClient, group};
use crate::broker::{
    BrokerError, BrokerResult, Committed, Destination, Membership, Rejected, Write, check_size, record_limit,
};
use crate::config::Settings;
use crate::record::{Headers, Partition, RawRecord};
use crate::time::{millis, secs};

/// A failed record counts as outstanding until its report is served, so a flush waits in slices.
const FLUSH_SLICE: Duration = millis(20);
/// How long a full queue is left to empty before the next try.
const ROOM_SLICE: Duration = millis(2);
/// The least and the most time left to the broker, after a short transaction, to write its markers.
const SETTLING: (Duration, Duration) = (millis(4), millis(8));
/// After a longer one, throughput matters more than latency.
const SHORT_TRANSACTION: Duration = millis(50);
const ABORT_TIMEOUT: Duration = secs(1);
/// Long enough for a cluster to replace a coordinator. A client that waits longer may never ask for the new one.
const OFFSETS_TIMEOUT: Duration = secs(10);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Transaction {
    Never,
    Closed { settled: Instant },
    Open { since: Instant },
}

pub(super) struct Writer {
    topics: Vec<Topic>,
    handles: HashMap<String, usize>,
    events: Queue,
    client: Arc<Client>,
    group: GroupClient,
    group_id: CString,
    /// Started by the first transaction that has offsets.
    courier: Option<Courier>,
    transaction: Transaction,
    timeout: Duration,
    record_limit: usize,
    /// The first failure, after which nothing more is written.
    status: BrokerResult<()>,
}

impl Writer {
    pub fn new(settings: &Settings, transactional_id: Option<&str>, group: GroupClient) -> BrokerResult<Self> {
        let client = Client::producer(&Properties::writer(settings, transactional_id))?;
        let mut writer = Self {
            topics: Vec::new(),
            handles: HashMap::new(),
            events: Queue::main(&client),
            client,
            group,
            group_id: c_string(&settings.application_id)?,
            courier: None,
            transaction: if transactional_id.is_some() {
                Transaction::Closed { settled: Instant::now() }
            } else {
                Transaction::Never
            },
            timeout: settings.transaction_timeout,
            record_limit: record_limit(settings),
            status: Ok(()),
        };
        // Without a connection, the client's first try for a producer id fails, and its next is 500 ms later.
        writer.step("connect to Kafka", |writer| writer.client.reach_cluster(REQUEST_TIMEOUT))?;
        if transactional_id.is_some() {
            // SAFETY: the client is valid, and the error is ours to free.
            writer.step("start a transactional producer", |writer| unsafe {
                let timeout = c_millis(writer.timeout.max(REQUEST_TIMEOUT));
                Failure::check_owned(c::rd_kafka_init_transactions(writer.client.get(), timeout))
            })?;
        }
        Ok(writer)
    }

    /// Makes a call unless the writer is spent, and spends it if the call fails.
    fn step(&mut self, doing: &str, call: impl FnOnce(&Self) -> Result<(), Failure>) -> BrokerResult<()> {
        self.status.clone()?;
        if let Err(failure) = call(self) {
            let failure = self.client.check_alive().err().unwrap_or(failure);
            self.fail(failure.while_writing(doing));
        }
        self.status.clone()
    }

    /// One failure sets off others, in no fixed order. So this gathers them all, and keeps a fatal one if any is.
    #[cold]
    fn fail(&mut self, error: BrokerError) {
        self.purge();
        self.flush_slice(ROOM_SLICE);
        let mut others = self.events.drain().filter_map(|event| self.check_event(&event).err());
        let fatal = others.find(|other| matches!(other, BrokerError::Fatal(_)));
        drop(others);
        self.status = Err(fatal.filter(|_| !matches!(error, BrokerError::Fatal(_))).unwrap_or(error));
    }

    fn check_event(&self, event: &Event<'_>) -> BrokerResult<()> {
        if !event.is(c::RD_KAFKA_EVENT_DR) {
            self.client.check_alive().map_err(|failure| failure.while_writing("write to Kafka"))?;
            return event.check_lasting("write to Kafka");
        }
        // SAFETY: the message and its topic belong to the event. An event's messages all failed alike.
        let Some(message) = (unsafe { c::rd_kafka_event_message_next(event.get()).as_ref() }) else { return Ok(()) };
        let partition = Partition::new(unsafe { text(c::rd_kafka_topic_name(message.rkt)) }, message.partition);
        Failure::check_code(message.err).map_err(|failure| failure.while_writing(format_args!("write to {partition}")))
    }

    fn begin(&mut self) -> BrokerResult<()> {
        if let Transaction::Closed { settled } = self.transaction {
            // The broker refuses a transaction until the last one's markers are written, and librdkafka then waits
            // a fixed 20 ms. A shorter pause here is cheaper.
            std::thread::sleep(settled.saturating_duration_since(Instant::now()));
            // SAFETY: the client is valid, and the error is ours to free.
            self.step("begin a transaction", |writer| unsafe {
                Failure::check_owned(c::rd_kafka_begin_transaction(writer.client.get()))
            })?;
            self.transaction = Transaction::Open { since: Instant::now() };
        }
        Ok(())
    }

    /// Returns whether nothing is outstanding.
    fn flush_slice(&self, slice: Duration) -> bool {
        // SAFETY: the client is valid.
        let code = unsafe { c::rd_kafka_flush(self.client.get(), c_millis(slice)) };
        code == c::rd_kafka_resp_err_t::RD_KAFKA_RESP_ERR_NO_ERROR
    }

    /// Fails every record not yet delivered.
    fn purge(&self) {
        let flags = c::RD_KAFKA_PURGE_F_QUEUE | c::RD_KAFKA_PURGE_F_INFLIGHT | c::RD_KAFKA_PURGE_F_NON_BLOCKING;
        // SAFETY: the client is valid.
        unsafe { c::rd_kafka_purge(self.client.get(), flags) };
    }

    /// Calls `done` until it says so, or until a delivery has failed or is overdue.
    fn wait(&mut self, mut done: impl FnMut(&Self) -> Result<bool, Failure>) -> BrokerResult<()> {
        // The client times records out by itself, but checks only once a second.
        let deadline = Instant::now() + self.timeout + secs(2);
        let mut finished = false;
        while !finished {
            self.poll()?;
            self.step("write to Kafka", |writer| {
                finished = done(writer)?;
                if finished || Instant::now() < deadline { Ok(()) } else { Err(Failure::timed_out()) }
            })?;
        }
        self.poll()
    }

    #[inline]
    fn produce(&self, to: Destination, partition: i32, record: &RawRecord<'_>) -> Result<(), Failure> {
        use c::rd_kafka_vu_s__bindgen_ty_1 as Value;
        let memory = |bytes: Option<&[u8]>| Value {
            mem: c::rd_kafka_vu_s__bindgen_ty_1__bindgen_ty_1 {
                ptr: bytes.map_or(ptr::null_mut(), |bytes| bytes.as_ptr().cast_mut().cast()),
                size: bytes.map_or(0, <[u8]>::len),
            },
        };
        if record.timestamp.0 == 0 {
            return self.produce(to, partition, &epoch::disguise(record));
        }
        let headers = (!record.headers.is_empty()).then(|| native_headers(&record.headers));
        let argument = |vtype, u| c::rd_kafka_vu_t { vtype, u };
        let arguments = [
            argument(Argument::RD_KAFKA_VTYPE_RKT, Value { rkt: self.topics[to.handle].get() }),
            argument(Argument::RD_KAFKA_VTYPE_PARTITION, Value { i32_: partition }),
            argument(Argument::RD_KAFKA_VTYPE_MSGFLAGS, Value { i: c::RD_KAFKA_MSG_F_COPY }),
            argument(Argument::RD_KAFKA_VTYPE_KEY, memory(record.key)),
            argument(Argument::RD_KAFKA_VTYPE_VALUE, memory(record.value)),
            argument(Argument::RD_KAFKA_VTYPE_TIMESTAMP, Value { i64_: record.timestamp.0 }),
            argument(
                Argument::RD_KAFKA_VTYPE_HEADERS,
                Value { headers: headers.as_ref().map_or(ptr::null_mut(), Owned::get) },
            ),
        ];
        // SAFETY: each argument has the type that its tag names. The call copies the key and the value, and takes
        // over the headers only if it succeeds.
        unsafe {
            let error = c::rd_kafka_produceva(self.client.get(), arguments.as_ptr(), arguments.len());
            if !error.is_null() {
                return Failure::check_owned(error);
            }
        }
        headers.into_iter().for_each(Owned::release);
        Ok(())
    }

    /// Tries again for as long as the queue is full. A failure is kept in `status`.
    #[cold]
    fn produce_patiently(&mut self, to: Destination, partition: i32, record: &RawRecord<'_>) -> BrokerResult<()> {
        self.begin()?;
        self.wait(|writer| match writer.produce(to, partition, record) {
            Err(failure) if failure.code == Code::QueueFull => {
                writer.flush_slice(ROOM_SLICE);
                Ok(false)
            }
            result => result.map(|()| true),
        })
    }
}

impl Write for Writer {
    fn open(&mut self, topic: &str) -> BrokerResult<Destination> {
        if !self.handles.contains_key(topic) {
            self.topics.push(Topic::new(&self.client, topic)?);
            self.handles.insert(topic.to_owned(), self.topics.len() - 1);
        }
        let handle = self.handles[topic];
        Ok(Destination { handle, partitions: self.topics[handle].look_up()? })
    }

    fn send(&mut self, to: Destination, partition: i32, record: &RawRecord<'_>) -> Result<(), Rejected> {
        check_size(record, self.record_limit)?;
        let ready = self.status.is_ok() && !matches!(self.transaction, Transaction::Closed { .. });
        if !ready || self.produce(to, partition, record).is_err() {
            self.status = self.produce_patiently(to, partition, record);
        }
        Ok(())
    }

    fn poll(&mut self) -> BrokerResult<()> {
        self.status.clone()?;
        let served = self.events.drain().try_for_each(|event| self.check_event(&event));
        if let Err(error) = served {
            self.fail(error);
        }
        self.status.clone()
    }

    fn queued(&self) -> usize {
        // SAFETY: the client is valid.
        usize::try_from(unsafe { c::rd_kafka_outq_len(self.client.get()) }).unwrap_or(0)
    }

    fn flush(&mut self) -> BrokerResult<()> {
        self.wait(|writer| Ok(writer.flush_slice(FLUSH_SLICE)))
    }

    fn send_offsets(&mut self, offsets: &[(Partition, Committed)], member: &Membership) -> BrokerResult<()> {
        if offsets.is_empty() {
            return self.poll();
        }
        let list = commit_list(offsets)?;
        if self.transaction == Transaction::Never {
            self.flush()?;
            self.status = group::commit(&self.group, &list, member);
            return self.status.clone();
        }
        let metadata = group::native_metadata(&self.group_id, member)?;
        self.begin()?;
        let (client, timeout) = (self.client.clone(), self.timeout.min(OFFSETS_TIMEOUT));
        // SAFETY: the call copies its arguments, and the error is ours to free.
        let send = move || unsafe {
            let (client, timeout) = (client.get(), c_millis(timeout));
            Failure::check_owned(c::rd_kafka_send_offsets_to_transaction(client, list.ptr(), metadata.get(), timeout))
        };
        let courier = self.courier.take().map_or_else(Courier::start, Ok)?;
        let sent = self.step("add offsets to the transaction", |_| courier.call(timeout, send));
        self.courier = Some(courier);
        sent
    }

    fn commit(&mut self) -> BrokerResult<()> {
        let Transaction::Open { since } = self.transaction else { return self.poll() };
        self.flush()?;
        // SAFETY: the client is valid, and the error is ours to free.
        self.step("commit the transaction", |writer| unsafe {
            Failure::check_owned(c::rd_kafka_commit_transaction(writer.client.get(), c_millis(writer.timeout)))
        })?;
        let took = since.elapsed();
        let pause = if took < SHORT_TRANSACTION { took.clamp(SETTLING.0, SETTLING.1) } else { Duration::ZERO };
        self.transaction = Transaction::Closed { settled: Instant::now() + pause };
        Ok(())
    }

    fn abort(self: Box<Self>) {
        if !matches!(self.transaction, Transaction::Open { .. }) {
            return;
        }
        // The client's own abort would wait for the reports of the records that it purges.
        let deadline = Instant::now() + ABORT_TIMEOUT;
        self.purge();
        while !self.flush_slice(ROOM_SLICE) && Instant::now() < deadline {
            self.events.drain().for_each(drop);
        }
        // SAFETY: the client is valid, and the error is ours to free.
        let aborted =
            unsafe { Failure::check_owned(c::rd_kafka_abort_transaction(self.client.get(), c_millis(ABORT_TIMEOUT))) };
        if let Err(failure) = aborted {
            tracing::debug!("{}", failure.while_writing("abort the transaction"));
        }
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        self.purge();
        self.events.drain().for_each(drop);
    }
}

fn native_headers(headers: &Headers) -> Owned<c::rd_kafka_headers_t> {
    // SAFETY: the list is ours to free, and copies each name and value.
    unsafe {
        let native = Owned::new(c::rd_kafka_headers_new(headers.iter().len()), c::rd_kafka_headers_destroy);
        for header in headers {
            let (name, value) = (header.name.as_bytes(), header.value.as_deref());
            let (pointer, len) = value.map_or((ptr::null(), 0), |value| (value.as_ptr(), value.len()));
            c::rd_kafka_header_add(
                native.get(),
                name.as_ptr().cast(),
                name.len() as isize,
                pointer.cast(),
                len as isize,
            );
        }
        native
    }
}

#[cfg(test)]
mod tests {
    use rdkafka::mocking::{MockCluster, MockCoordinator};

    use super::*;

    #[test]
    fn sending_offsets_gives_up_on_a_dead_coordinator_and_its_client_closes_later() {
        let cluster = MockCluster::new(2).unwrap();
        cluster.coordinator(MockCoordinator::Transaction("writer".into()), 1).unwrap();
        cluster.coordinator(MockCoordinator::Group("app".into()), 2).unwrap();
        cluster.broker_down(2).unwrap();
        let bootstrap_servers = cluster.bootstrap_servers();
        let settings = Settings { bootstrap_servers, transaction_timeout: secs(1), ..Settings::new("app") };
        let mut writer = Box::new(Writer::new(&settings, Some("writer"), GroupClient::default()).unwrap());
        let offsets = [(Partition::new("in", 0), Committed { offset: 1, metadata: String::new() })];
        let member = Membership { generation: 1, member_id: "member".into(), instance_id: None };

        assert!(matches!(writer.send_offsets(&offsets, &member), Err(BrokerError::Unavailable(_))));
        assert!(writer.commit().is_err());
        let client = Arc::downgrade(&writer.client);
        writer.abort();

        cluster.broker_up(2).unwrap();
        let deadline = Instant::now() + secs(90);
        while client.strong_count() > 0 {
            assert!(Instant::now() < deadline, "the call never returned");
            std::thread::sleep(millis(10));
        }
    }
}
