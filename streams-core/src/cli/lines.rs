//! The lines of an input file, one at a time, however it was saved.

use std::fmt;
use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind, Read};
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
    /// Whether the last byte read was a CR, whose line an LF would end too.
    after_cr: bool,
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
        Ok(Self { name, reader: BufReader::with_capacity(1 << 17, text), number: 0, after_cr: false })
    }

    /// Puts the next line that is not blank in `line`, without its LF, CRLF or CR. Returns false at the end of the file.
    /// `before_waiting` is called before each read that might block, and may give up.
    pub fn read(&mut self, line: &mut Vec<u8>, mut before_waiting: impl FnMut() -> Result<bool>) -> Result<bool> {
        line.clear();
        self.number += 1;
        loop {
            if self.reader.buffer().is_empty() && !before_waiting()? {
                return Ok(false);
            }
            let bytes = match self.reader.fill_buf() {
                Ok([]) => return Ok(!line.trim_ascii().is_empty()),
                Ok(bytes) => bytes,
                Err(cause) if matches!(cause.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => continue,
                Err(cause) => return Err(format!("cannot read {}: {cause}", self.name).into()),
            };
            if std::mem::take(&mut self.after_cr) && bytes[0] == b'\n' {
                self.reader.consume(1);
                continue;
            }
            let length = bytes.iter().position(|byte| matches!(byte, b'\n' | b'\r')).unwrap_or(bytes.len());
            let ending = bytes.get(length).copied();
            line.extend(&bytes[..length]);
            self.reader.consume(length + usize::from(ending.is_some()));
            self.after_cr = ending == Some(b'\r');
            if line.len() >= LONGEST_LINE {
                return Err(format!("{self}: it is longer than 64 MiB; put one record on a line").into());
            } else if ending.is_some() && line.trim_ascii().is_empty() {
                line.clear();
                self.number += 1;
            } else if ending.is_some() {
                return Ok(true);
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_mix_of_endings_gives_the_same_lines_and_numbers() -> Result<()> {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let text: String = (0..random.usize(..30)).filter_map(|_| random.choice(['a', ' ', '\r', '\n'])).collect();
            let reader = BufReader::with_capacity(random.usize(1..8), Box::new(io::Cursor::new(text.clone())) as _);
            let (mut lines, mut line) = (Lines { name: String::new(), reader, number: 0, after_cr: false }, Vec::new());
            let clean = text.replace("\r\n", "\n").replace('\r', "\n");
            for (number, expected) in (1..).zip(clean.lines()).filter(|(_, line)| !line.trim().is_empty()) {
                assert!(lines.read(&mut line, || Ok(true))?, "{text:?}");
                assert_eq!((lines.number, &line[..]), (number, expected.as_bytes()), "{text:?}");
            }
            assert!(!lines.read(&mut line, || Ok(true))?, "{text:?}");
        }
        Ok(())
    }
}
