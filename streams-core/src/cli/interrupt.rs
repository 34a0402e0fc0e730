//! Reading that a signal can end, so that `local` always gets to remove its temporary state.

use std::io::{self, Cursor, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, TryRecvError, sync_channel};
use std::thread;
use std::time::Duration;

use crate::time::millis;

const CHUNK: usize = 1 << 16;
const PATIENCE: Duration = millis(50);

/// Clones are the same switch.
#[derive(Clone, Default)]
pub(super) struct Interrupt(Arc<AtomicBool>);

impl Interrupt {
    pub fn raise(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// Fails once the interrupt has been raised.
    pub fn check(&self) -> io::Result<()> {
        if self.0.load(Ordering::Relaxed) { Err(io::Error::other("stopped by a signal")) } else { Ok(()) }
    }

    /// Reads `source` on a thread of its own, since the system resumes a blocked read after a signal.
    /// With nothing to give, a read parks for a moment, which a query cuts short, and fails with `WouldBlock`.
    pub fn guard(&self, mut source: impl Read + Send + 'static) -> impl Read + 'static {
        let (sender, chunks) = sync_channel(2);
        let reader = thread::current();
        thread::spawn(move || {
            let mut buffer = vec![0; CHUNK];
            loop {
                let chunk = source.read(&mut buffer).map(|length| buffer[..length].to_vec());
                if chunk.as_ref().is_ok_and(Vec::is_empty) || sender.send(chunk).is_err() {
                    break;
                }
                reader.unpark();
            }
            drop(sender);
            reader.unpark();
        });
        Guarded { interrupt: self.clone(), chunks, current: Cursor::default() }
    }
}

struct Guarded {
    interrupt: Interrupt,
    chunks: Receiver<io::Result<Vec<u8>>>,
    current: Cursor<Vec<u8>>,
}

impl Read for Guarded {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.current.position() == self.current.get_ref().len() as u64 {
            self.interrupt.check()?;
            match self.chunks.try_recv() {
                Ok(chunk) => self.current = Cursor::new(chunk?),
                Err(TryRecvError::Empty) => {
                    thread::park_timeout(PATIENCE);
                    return Err(io::ErrorKind::WouldBlock.into());
                }
                Err(TryRecvError::Disconnected) => break,
            }
        }
        self.current.read(buffer)
    }
}
