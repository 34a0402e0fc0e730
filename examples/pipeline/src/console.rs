use std::io::Write;

use streams_core::prelude::*;

/// Prints each message on a line of standard output.
#[emitter(input = ((), Vec<u8>), name = "consoleEmitter", version = "1.0.0")]
struct Console {
    /// Begins each line.
    #[setting]
    prefix: Option<String>,
}

impl Emitter for Console {
    async fn emit(&mut self, batch: &Batch<(), Vec<u8>>) -> Result<()> {
        let (mut out, prefix) = (std::io::stdout().lock(), self.prefix.as_deref().unwrap_or_default());
        for record in batch.one_by_one() {
            out.write_all(&[prefix.as_bytes(), &record.value, b"\n"].concat())?;
        }
        Ok(())
    }
}
