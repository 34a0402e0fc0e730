//! A librdkafka client, its queues and its events.

use std::collections::BTreeMap;
use std::ffi::{CString, c_char, c_int, c_void};
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::ptr::{self, NonNull};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, mpsc};
use std::task::Waker;
use std::time::{Duration, Instant};

use rdkafka::bindings as c;
use rdkafka::error::RDKafkaErrorCode as Code;

use super::errors::Failure;
use super::native::{Owned, TextBuffer, c_millis, text};
use super::properties::Properties;
use super::security::{self, Bearer, refusal};
use crate::broker::BrokerResult;
use crate::time::secs;

/// How long closing a client may hold up its caller.
pub(super) const CLOSE_TIMEOUT: Duration = secs(2);
const CONTACT_CHECK: Duration = secs(5);

pub(super) struct Client {
    handle: NonNull<c::rd_kafka_t>,
    /// The C client points to it.
    bearer: Option<Box<Bearer>>,
    bootstrap_servers: CString,
    /// When each topic was last asked about.
    checked: Mutex<BTreeMap<String, Instant>>,
    /// Whether an admin request has gone unanswered.
    pub stalled: AtomicBool,
}

// SAFETY: librdkafka's clients are thread-safe.
unsafe impl Send for Client {}
unsafe impl Sync for Client {}

impl Client {
    pub fn producer(properties: &Properties) -> BrokerResult<Arc<Self>> {
        Self::new(c::rd_kafka_type_t::RD_KAFKA_PRODUCER, c::RD_KAFKA_EVENT_DR, properties)
    }

    pub fn consumer(properties: &Properties) -> BrokerResult<Arc<Self>> {
        Self::new(c::rd_kafka_type_t::RD_KAFKA_CONSUMER, c::RD_KAFKA_EVENT_REBALANCE, properties)
    }

    fn new(kind: c::rd_kafka_type_t, events: c_int, properties: &Properties) -> BrokerResult<Arc<Self>> {
        // librdkafka draws random numbers from OpenSSL on every thread. Started this way, OpenSSL does not tear itself
        // down at exit, which would free the memory of a thread that is just ending a second time.
        #[cfg(feature = "tls")]
        openssl_sys::init();
        security::check_files(properties)?;
        let bearer = Bearer::of(properties)?.map(Box::new);
        let applies = |name: &str| bearer.is_none() || !name.contains("sasl.oauthbearer.");
        let bootstrap_servers = super::native::c_string(properties.get("bootstrap.servers").unwrap_or_default())?;
        let mut error = TextBuffer::new();
        // SAFETY: each call copies its strings, and a client that is made takes over the configuration.
        unsafe {
            let conf = Owned::new(c::rd_kafka_conf_new(), c::rd_kafka_conf_destroy);
            for (name, value) in properties.values.iter().filter(|(name, _)| applies(name)) {
                let (Ok(c_name), Ok(c_value)) = (CString::new(&**name), CString::new(&**value)) else {
                    return Err(refusal(&format!("`{name}` has a NUL character")));
                };
                let result =
                    c::rd_kafka_conf_set(conf.get(), c_name.as_ptr(), c_value.as_ptr(), error.get(), TextBuffer::LEN);
                if result != c::rd_kafka_conf_res_t::RD_KAFKA_CONF_OK {
                    return Err(refusal(&error.text()));
                }
            }
            c::rd_kafka_conf_set_events(conf.get(), events | c::RD_KAFKA_EVENT_ERROR);
            c::rd_kafka_conf_set_log_cb(conf.get(), Some(log));
            bearer.iter().for_each(|bearer| bearer.attach(conf.get()));
            let client = c::rd_kafka_new(kind, conf.get(), error.get(), TextBuffer::LEN);
            let handle = NonNull::new(client).ok_or_else(|| refusal(&error.text()))?;
            conf.release();
            let client = Self { handle, bearer, bootstrap_servers, checked: Mutex::default(), stalled: false.into() };
            if client.bearer.is_some() {
                let enabled = Failure::check_owned(c::rd_kafka_sasl_background_callbacks_enable(client.get()));
                enabled.map_err(|failure| refusal(&failure.text))?;
            }
            Ok(Arc::new(client))
        }
    }

    #[inline]
    pub fn get(&self) -> *mut c::rd_kafka_t {
        self.handle.as_ptr()
    }

    /// The error that has ended this client, if one has.
    pub fn check_alive(&self) -> Result<(), Failure> {
        let mut error = TextBuffer::new();
        // SAFETY: the client is valid, and the buffer is as long as stated.
        let code = unsafe { c::rd_kafka_fatal_error(self.get(), error.get(), TextBuffer::LEN) };
        Failure::check(code, || error.text())
    }

    /// Whether it is time for [`Topic::keep_in_contact`](super::topics::Topic::keep_in_contact) to ask again.
    pub fn is_check_due(&self, topic: &str) -> bool {
        let Ok(mut checked) = self.checked.try_lock() else { return false };
        let last = checked.get(topic).copied();
        let is_due = last.is_some_and(|at| at.elapsed() >= CONTACT_CHECK);
        if is_due || last.is_none() {
            checked.insert(topic.to_owned(), Instant::now());
        }
        is_due
    }

    /// Waits for a connection to some broker.
    pub fn reach_cluster(&self, timeout: Duration) -> Result<(), Failure> {
        self.metadata(ptr::null_mut(), timeout).map(drop)
    }

    /// Asks a broker about one topic, or none, which also refreshes what the client knows.
    pub fn metadata(
        &self,
        topic: *mut c::rd_kafka_topic_t,
        timeout: Duration,
    ) -> Result<Owned<c::rd_kafka_metadata>, Failure> {
        self.ask_for_metadata(false, topic, timeout)
    }

    /// Asks a broker about every topic.
    pub fn all_metadata(&self, timeout: Duration) -> Result<Owned<c::rd_kafka_metadata>, Failure> {
        self.ask_for_metadata(true, ptr::null_mut(), timeout)
    }

    fn ask_for_metadata(
        &self,
        all: bool,
        topic: *mut c::rd_kafka_topic_t,
        timeout: Duration,
    ) -> Result<Owned<c::rd_kafka_metadata>, Failure> {
        unsafe extern "C" fn destroy(metadata: *mut c::rd_kafka_metadata) {
            unsafe { c::rd_kafka_metadata_destroy(metadata) }
        }
        let mut metadata = ptr::null();
        // SAFETY: on success, the answer is ours to free.
        unsafe {
            let asked = Failure::check_code(c::rd_kafka_metadata(
                self.get(),
                all.into(),
                topic,
                &raw mut metadata,
                c_millis(timeout),
            ));
            if asked.as_ref().is_err_and(|failure| failure.code == Code::BrokerTransportFailure) {
                // A broker that wakes from a stall can answer that the cluster has no brokers. The client then
                // forgets them all, those for bootstrapping too, and would have nobody left to ask.
                c::rd_kafka_brokers_add(self.get(), self.bootstrap_servers.as_ptr());
            }
            asked?;
            Ok(Owned::new(metadata.cast_mut(), destroy))
        }
    }
}

/// Destroying a client joins its threads, and one may be stuck, as in a name look-up. So another thread does it.
impl Drop for Client {
    fn drop(&mut self) {
        let address = self.get().expose_provenance();
        // Should the thread not start, the client lives on, and so must this.
        let bearer = ManuallyDrop::new(self.bearer.take());
        let (done, wait) = mpsc::channel::<()>();
        let closing = std::thread::Builder::new().name("kafka-close".to_owned()).spawn(move || {
            let client = ptr::with_exposed_provenance_mut(address);
            // SAFETY: every queue and topic holds the client, so they are all gone.
            unsafe { c::rd_kafka_destroy_flags(client, c::RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE) };
            drop((ManuallyDrop::into_inner(bearer), done));
        });
        if closing.is_err() || wait.recv_timeout(CLOSE_TIMEOUT) == Err(mpsc::RecvTimeoutError::Timeout) {
            tracing::warn!("a Kafka client did not close in time; going on without it");
        }
    }
}

/// Failures that matter are returned by some call, so only lost connections are worth a warning.
unsafe extern "C" fn log(_: *const c::rd_kafka_t, level: c_int, facility: *const c_char, message: *const c_char) {
    const ERROR: c_int = 3;
    const DEBUG: c_int = 7;
    // SAFETY: both strings live for the call.
    let (facility, message) = unsafe { (text(facility), text(message)) };
    match level {
        ..=ERROR if facility == "FAIL" => tracing::warn!(target: "librdkafka", "{message}"),
        // These come only when the user has set `debug`.
        DEBUG => tracing::info!(target: "librdkafka", "{facility}: {message}"),
        _ => tracing::debug!(target: "librdkafka", "{facility}: {message}"),
    }
}

pub(super) struct Queue {
    // Fields drop in order, and the client must be last.
    queue: Owned<c::rd_kafka_queue_t>,
    waker: Option<Box<Waker>>,
    _client: Arc<Client>,
}

// SAFETY: librdkafka's queues are thread-safe.
unsafe impl Send for Queue {}
unsafe impl Sync for Queue {}

impl Queue {
    /// # Safety
    /// `queue` must be a new handle on one of `client`'s queues.
    pub unsafe fn adopt(client: &Arc<Client>, queue: *mut c::rd_kafka_queue_t) -> Self {
        Self { queue: unsafe { Owned::new(queue, c::rd_kafka_queue_destroy) }, waker: None, _client: client.clone() }
    }

    /// An empty queue, for answers.
    pub fn new(client: &Arc<Client>) -> Self {
        // SAFETY: the handle is new.
        unsafe { Self::adopt(client, c::rd_kafka_queue_new(client.get())) }
    }

    /// The queue of errors and delivery reports.
    pub fn main(client: &Arc<Client>) -> Self {
        // SAFETY: the handle is new.
        unsafe { Self::adopt(client, c::rd_kafka_queue_get_main(client.get())) }
    }

    /// Wakes `waker` whenever the queue stops being empty.
    pub fn waking(mut self, waker: Waker) -> Self {
        unsafe extern "C" fn wake(_: *mut c::rd_kafka_t, waker: *mut c_void) {
            unsafe { &*waker.cast::<Waker>() }.wake_by_ref();
        }
        let waker = ptr::from_ref::<Waker>(self.waker.insert(Box::new(waker)));
        // SAFETY: the callback runs under the queue's lock, and `drop` removes it under that lock.
        unsafe { c::rd_kafka_queue_cb_event_enable(self.get(), Some(wake), waker.cast_mut().cast()) };
        self
    }

    pub fn get(&self) -> *mut c::rd_kafka_queue_t {
        self.queue.get()
    }

    pub fn poll(&self, timeout: Duration) -> Option<Event<'_>> {
        // SAFETY: the event is ours to free, and cannot outlive the client.
        let event =
            unsafe { Owned::try_new(c::rd_kafka_queue_poll(self.get(), c_millis(timeout)), c::rd_kafka_event_destroy) };
        event.map(|event| Event(event, PhantomData))
    }

    /// The events that have arrived.
    pub fn drain(&self) -> impl Iterator<Item = Event<'_>> {
        std::iter::from_fn(|| self.poll(Duration::ZERO))
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        if self.waker.is_some() {
            // SAFETY: the queue is valid.
            unsafe { c::rd_kafka_queue_cb_event_enable(self.get(), None, ptr::null_mut()) };
        }
    }
}

pub(super) struct Event<'a>(Owned<c::rd_kafka_event_t>, PhantomData<&'a Queue>);

impl Event<'_> {
    pub fn get(&self) -> *mut c::rd_kafka_event_t {
        self.0.get()
    }

    pub fn is(&self, kind: c::rd_kafka_event_type_t) -> bool {
        // SAFETY: the event is valid.
        unsafe { c::rd_kafka_event_type(self.get()) == kind }
    }

    pub fn check(&self) -> Result<(), Failure> {
        // SAFETY: the event is valid, and holds the text.
        unsafe {
            let why = || text(c::rd_kafka_event_error_string(self.get())).into_owned();
            Failure::check(c::rd_kafka_event_error(self.get()), why)
        }
    }

    /// Fails if this is an error that the client will not get over by itself, such as a refused login.
    pub fn check_lasting(&self, doing: &str) -> BrokerResult<()> {
        match self.check() {
            Err(failure) if failure.remedy().is_some() => Err(failure.while_asking(doing)),
            _ => Ok(()),
        }
    }
}

#[cfg(all(test, feature = "tls"))]
mod tests {
    use super::*;
    use crate::config::Settings;

    const IN_CHILD: &str = "STREAMS_TEST_EXIT";

    unsafe extern "C" {
        safe fn atexit(handler: extern "C" fn()) -> c_int;
    }

    extern "C" fn say_whether_openssl_works() {
        // SAFETY: the buffer is as long as stated.
        println!("random at exit: {}", unsafe { openssl_sys::RAND_bytes([0].as_mut_ptr(), 1) });
    }

    #[test]
    fn openssl_outlives_the_main_thread() {
        if std::env::var_os(IN_CHILD).is_some() {
            // Handlers run in reverse order, so this would follow OpenSSL's own.
            atexit(say_whether_openssl_works);
            return drop(Client::consumer(&Properties::admin(&Settings::new("app"))).unwrap());
        }
        let mut child = std::process::Command::new(std::env::current_exe().unwrap());
        let output = child.arg("openssl_outlives_the_main_thread").env(IN_CHILD, "1").output().unwrap();
        assert!(String::from_utf8_lossy(&output.stdout).contains("random at exit: 1"), "{output:?}");
    }
}
