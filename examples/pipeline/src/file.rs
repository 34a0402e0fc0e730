use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::time::SystemTime;

use encoding_rs_io::DecodeReaderBytesBuilder;
use streams_core::prelude::*;

const BATCH: usize = 1000;

/// Gives each line of a file that is not blank. Each start of the pipeline reads the whole file.
#[source(output = ((), Vec<u8>), name = "fileSource", version = "1.0.0")]
struct FileSource {
    /// In UTF-8, or in UTF-16 with a byte-order mark.
    #[setting]
    path: String,
    lines: Option<Box<dyn Iterator<Item = io::Result<Vec<u8>>>>>,
    /// Counted in lines. After an error, it goes on from what was acknowledged.
    given: usize,
    acknowledged: usize,
}

impl Source for FileSource {
    async fn init(&mut self, _: &Identity) -> Result<()> {
        let file = File::open(&self.path).map_err(|cause| format!("cannot read {}: {cause}", self.path))?;
        let mut text = BufReader::new(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(file));
        for _ in 0..self.acknowledged {
            text.skip_until(b'\n')?;
        }
        // A folder can be opened, but not read.
        text.fill_buf().map_err(|cause| format!("cannot read {}: {cause}", self.path))?;
        self.lines = Some(Box::new(text.split(b'\n')));
        self.given = self.acknowledged;
        Ok(())
    }

    async fn next(&mut self) -> Result<Option<Vec<Record<(), Vec<u8>>>>> {
        let lines = self.lines.iter_mut().flatten().take(BATCH).collect::<io::Result<Vec<_>>>()?;
        self.given += lines.len();
        let now = SystemTime::now().into();
        let bodies = lines.iter().map(|line| line.trim_ascii_end()).filter(|line| !line.is_empty());
        Ok((!lines.is_empty()).then(|| bodies.map(|body| Record::new((), body.to_vec(), now)).collect()))
    }

    async fn acknowledge(&mut self) -> Result<()> {
        self.acknowledged = self.given;
        Ok(())
    }
}
