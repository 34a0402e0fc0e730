//! JSON, for topics that others read.

mod finite;
mod nesting;
#[cfg(test)]
mod tests;

use serde::Serialize;
use serde::de::{DeserializeOwned, DeserializeSeed};

use super::{Codec, Notation};
use crate::error::{Error, Result};

/// Compact JSON, with fields in their declared order.
///
/// It refuses what would not come back as it went in: NaN and infinite floats, and more than 128 levels of nesting.
/// Fields that the type does not name are checked and skipped.
#[derive(Debug)]
pub struct Json;

impl<T: Serialize + DeserializeOwned> Codec<T> for Json {
    const NAME: &'static str = "json";
    const NOTATION: Notation = Notation::Json;

    fn encode(value: &T, out: &mut Vec<u8>) -> Result<()> {
        let start = out.len();
        finite::write(value, out).map_err(explain)?;
        nesting::check(&out[start..])
    }

    fn decode(bytes: &[u8]) -> Result<T> {
        read(bytes)
    }
}

#[inline]
pub(super) fn read<'a, T: serde::Deserialize<'a>>(bytes: &'a [u8]) -> Result<T> {
    nesting::check(bytes)?;
    sonic_rs::from_slice(bytes).map_err(explain)
}

impl Json {
    /// Checks a document as `decode` does, while `seed` takes what it wants from it.
    pub(crate) fn read_with<'a, S: DeserializeSeed<'a>>(bytes: &'a [u8], seed: S) -> Result<S::Value> {
        nesting::check(bytes)?;
        let text = str::from_utf8(bytes).map_err(|error| format!("invalid JSON: {error}"))?;
        let mut parser = sonic_rs::Deserializer::from_str(text);
        seed.deserialize(&mut parser).and_then(|value| parser.end().map(|()| value)).map_err(explain)
    }
}

/// One short line. The parser's own message has several, and can quote a string of any length.
#[cold]
fn explain(error: sonic_rs::Error) -> Error {
    const HEAD: usize = 40;
    const TAIL: usize = 160;

    let text = error.to_string();
    let position = format!(" at line {} column {}", error.line(), error.column());
    let cause = text.rsplit_once(&position).map_or(text.as_str(), |(cause, _excerpt)| cause);
    let mut letters: Vec<_> = cause.chars().map(|letter| if letter.is_control() { ' ' } else { letter }).collect();
    if letters.len() > HEAD + TAIL {
        // The end says what was expected.
        let expected = cause.rfind(", expected").map_or(0, |at| cause[at..].chars().count());
        letters.splice(HEAD..letters.len() - expected.min(TAIL), "...".chars());
    }
    let cause = String::from_iter(letters);
    match error.line() {
        0 => cause.into(),
        _ if error.is_unmatched_type() => format!("{cause} (JSON, byte {})", error.offset() + 1).into(),
        _ => format!("invalid JSON at byte {}: {cause}", error.offset() + 1).into(),
    }
}
