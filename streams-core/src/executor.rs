//! The tokio runtime behind async components.
//!
//! A worker polls its tasks' futures itself, so no record changes threads, and dropping a task cancels its calls at
//! once. The runtime only drives their sockets and timers, and runs what they spawn. It starts at its first use.

use std::ops::{Deref, DerefMut};
use std::pin::Pin;
use std::sync::{Arc, LazyLock, OnceLock};
use std::task::{Context, Wake, Waker};
use std::thread;
use std::time::Duration;

use tokio::runtime::{Builder, Handle, Runtime};
use tokio::sync::Notify;
use tokio::time::{Instant, timeout};

use crate::time::secs;

/// The one runtime of the process, with a thread for each core.
pub(crate) fn shared() -> &'static Runtime {
    static SHARED: LazyLock<Runtime> = LazyLock::new(|| {
        Builder::new_multi_thread().thread_name("async").enable_all().build().expect("cannot start the async runtime")
    });
    &SHARED
}

/// By default, the [`shared`] runtime.
#[derive(Clone, Default)]
pub(crate) struct Executor {
    paused: Option<Arc<Paused>>,
    bell: Arc<Bell>,
}

/// A runtime without sockets, whose clock moves only while somebody waits, and then straight to the next timer.
#[derive(Default)]
struct Paused(OnceLock<Runtime>);

#[derive(Default)]
struct Bell(Notify);

impl Executor {
    pub fn in_virtual_time() -> Self {
        Self { paused: Some(Arc::default()), bell: Arc::default() }
    }

    pub fn is_virtual(&self) -> bool {
        self.paused.is_some()
    }

    /// Whether there is a virtual clock that a future may be waiting for.
    pub fn has_virtual_timers(&self) -> bool {
        self.paused.as_ref().is_some_and(|paused| paused.0.get().is_some())
    }

    /// Lets `work` use tokio's sockets, timers and `spawn`.
    pub fn within<T>(&self, work: impl FnOnce() -> T) -> T {
        let _entered = self.runtime().enter();
        work()
    }

    /// Has `value` dropped [within](Self::within) the runtime, since pools and their connections spawn as they go.
    pub fn host<T>(&self, value: T) -> Hosted<T> {
        Hosted { value: Some(value), executor: self.clone() }
    }

    /// Cuts a [`Self::wait`] short.
    pub fn ring(&self) {
        self.bell.0.notify_one();
    }

    /// Blocks until [`Self::ring`], or for `limit`, and says how long that took.
    pub fn wait(&self, limit: Duration) -> Duration {
        self.wait_for(&self.bell, limit)
    }

    /// Moves a virtual clock on in one jump.
    pub fn skip(&self, span: Duration) {
        if self.has_virtual_timers() {
            self.block_on(tokio::time::advance(span));
        }
    }

    /// Blocks until `future` has ended.
    pub fn finish(&self, mut future: Pin<&mut dyn Future<Output = ()>>) {
        let bell = Arc::new(Bell::default());
        let waker = Waker::from(bell.clone());
        while self.within(|| future.as_mut().poll(&mut Context::from_waker(&waker))).is_pending() {
            self.wait_for(&bell, secs(1));
        }
    }

    fn wait_for(&self, bell: &Bell, limit: Duration) -> Duration {
        self.block_on(async {
            let start = Instant::now();
            timeout(limit, bell.0.notified()).await.ok();
            start.elapsed()
        })
    }

    fn block_on<T: Send>(&self, future: impl Future<Output = T> + Send) -> T {
        if Handle::try_current().is_err() {
            return self.runtime().block_on(future);
        }
        // Tokio refuses to block on the thread of a `#[tokio::test]`.
        thread::scope(|threads| threads.spawn(|| self.runtime().block_on(future)).join()).expect("waiting cannot panic")
    }

    fn runtime(&self) -> &Runtime {
        let Some(paused) = &self.paused else { return shared() };
        paused.0.get_or_init(|| {
            Builder::new_current_thread().enable_time().start_paused(true).build().expect("it needs no resources")
        })
    }
}

impl Drop for Paused {
    fn drop(&mut self) {
        // A plain drop panics within a `#[tokio::test]`.
        self.0.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

/// See [`Executor::host`].
pub(crate) struct Hosted<T> {
    value: Option<T>,
    executor: Executor,
}

impl<T> Deref for Hosted<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.value.as_ref().expect("it is taken only when dropped")
    }
}

impl<T> DerefMut for Hosted<T> {
    fn deref_mut(&mut self) -> &mut T {
        self.value.as_mut().expect("it is taken only when dropped")
    }
}

impl<T> Drop for Hosted<T> {
    fn drop(&mut self) {
        self.executor.within(|| self.value = None);
    }
}

impl Wake for Bell {
    fn wake(self: Arc<Self>) {
        self.0.notify_one();
    }
}
