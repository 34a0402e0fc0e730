//! Bytes being decoded, which may be short, too long or nested without end.

use serde::de::Error as _;

/// The error of the built-in binary codecs.
pub(super) type Failure = serde::de::value::Error;

/// Deeper values could overflow the stack.
pub(super) const MAX_DEPTH: usize = 128;

pub(super) struct Input<'de> {
    pub rest: &'de [u8],
    depth: usize,
}

impl<'de> Input<'de> {
    #[inline]
    pub fn new(rest: &'de [u8]) -> Self {
        Self { rest, depth: 0 }
    }

    #[inline]
    pub fn take(&mut self, length: usize) -> Result<&'de [u8], Failure> {
        self.rest.split_off(..length).ok_or_else(truncated)
    }

    #[inline]
    pub fn array<const N: usize>(&mut self) -> Result<[u8; N], Failure> {
        let (bytes, rest) = self.rest.split_first_chunk().ok_or_else(truncated)?;
        self.rest = rest;
        Ok(*bytes)
    }

    #[inline]
    pub fn byte(&mut self) -> Result<u8, Failure> {
        self.array().map(|[byte]| byte)
    }

    #[inline]
    pub fn descend(&mut self) -> Result<(), Failure> {
        descend(&mut self.depth)
    }

    #[inline]
    pub fn ascend(&mut self) {
        self.depth -= 1;
    }

    #[inline]
    pub fn finish(&self) -> Result<(), Failure> {
        if self.rest.is_empty() { Ok(()) } else { Err(Failure::custom("bytes remain after the value")) }
    }
}

/// Writers count as readers do, since what cannot be read must not be stored.
#[inline]
pub(super) fn descend(depth: &mut usize) -> Result<(), Failure> {
    *depth += 1;
    if *depth > MAX_DEPTH { Err(too_deep()) } else { Ok(()) }
}

#[cold]
pub(super) fn truncated() -> Failure {
    Failure::custom("the bytes end too soon")
}

#[cold]
fn too_deep() -> Failure {
    Failure::custom(format_args!("it is nested more than {MAX_DEPTH} deep"))
}
