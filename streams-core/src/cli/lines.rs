//! The lines of an input file, one at a time, however it was saved.

use std::fmt;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::interrupt::Interrupt;
use crate::error::Result;

/// Far above any record that Kafka takes. It stops a file without line breaks from filling memory.
const LONGEST_LINE: usize = 64 << 20;

pub(super) struct Lines {
    name: String,
    reader: BufReader<Box<dyn Read>>,
    number: u64,
}

impl Lines {
    /// `-` is standard input.
    pub fn open(path: &Path, interrupt: &Interrupt) -> Result<Self> {
        let (name, source): (_, Box<dyn Read + Send>) = if path == "-" {
            ("standard input".to_owned(), Box::new(io::stdin()))
        } else {
            let file = File::open(path).map_err(|cause| format!("cannot read {}: {cause}", path.display()))?;
            (path.display().to_string(), Box::new(file))
        };
        let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(source);
        let may_block = path == "-" || !path.is_file();
        let text: Box<dyn Read> = if may_block { Box::new(interrupt.guard(text)) } else { Box::new(text) };
        Ok(Self { name, reader: BufReader::with_capacity(1 << 17, text), number: 0 })
    }

    /// Puts the next line that is not blank in `line`, without its ending. Returns false at the end of the file.
    /// `before_waiting` is called before each read that might block, and may give up.
    pub fn read(&mut self, line: &mut Vec<u8>, mut before_waiting: impl FnMut() -> Result<bool>) -> Result<bool> {
        loop {
            line.clear();
            self.number += 1;
            let read = loop {
                if !self.reader.buffer().contains(&b'\n') && !before_waiting()? {
                    return Ok(false);
                }
                match self.reader.by_ref().take((LONGEST_LINE - line.len()) as u64).read_until(b'\n', line) {
                    Err(cause) if cause.kind() == io::ErrorKind::WouldBlock => {}
                    read => break read.map(|_| line.len()),
                }
            };
            match read.map_err(|cause| format!("cannot read {}: {cause}", self.name))? {
                0 => return Ok(false),
                LONGEST_LINE => {
                    return Err(format!("{self}: it is longer than 64 MiB; put one record on a line").into());
                }
                _ if line.trim_ascii().is_empty() => {}
                _ => {
                    line.pop_if(|last| *last == b'\n');
                    line.pop_if(|last| *last == b'\r');
                    return Ok(true);
                }
            }
        }
    }
}

/// The place of the last line read.
impl fmt::Display for Lines {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}, line {}", self.name, self.number)
    }
}
