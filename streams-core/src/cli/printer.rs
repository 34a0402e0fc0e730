//! Standard output, whose reader may leave at any time.

use std::io::{self, BufWriter, ErrorKind, Stdout, Write};

use crate::error::Result;

pub(crate) fn print(text: &str) -> Result<()> {
    let mut printer = Printer::new();
    printer.print(text.as_bytes())?;
    printer.flush()
}

pub(super) struct Printer {
    // Not locked, since user code may print from other threads.
    stdout: BufWriter<Stdout>,
    closed: bool,
}

impl Printer {
    pub fn new() -> Self {
        Self { stdout: BufWriter::with_capacity(1 << 16, io::stdout()), closed: false }
    }

    /// Whether the reader has gone, as `head` does. That is not an error.
    pub fn is_closed(&self) -> bool {
        self.closed
    }

    pub fn print(&mut self, bytes: &[u8]) -> Result<()> {
        let outcome = self.stdout.write_all(bytes);
        self.check(outcome)
    }

    pub fn flush(&mut self) -> Result<()> {
        let outcome = self.stdout.flush();
        self.check(outcome)
    }

    fn check(&mut self, outcome: io::Result<()>) -> Result<()> {
        match outcome {
            Err(cause) if cause.kind() == ErrorKind::BrokenPipe => self.closed = true,
            outcome => outcome.map_err(|cause| format!("cannot write to standard output: {cause}"))?,
        }
        Ok(())
    }
}
