//! The limit on nesting, which covers skipped fields too.
//!
//! The stack does not depend on this check: the parser skips without recursion, and has a higher limit of its own
//! for what it decodes. So the quick estimate may be fooled by strings full of closing brackets.

use crate::error::Result;

pub(super) const LIMIT: usize = 128;
/// Small enough for its balance to fit in an `i8`, which lets the compiler count it with vectors.
const BLOCK: usize = 64;

#[inline]
pub(super) fn check(json: &[u8]) -> Result<()> {
    // Each level takes two bytes.
    if json.len() > 2 * LIMIT && may_be_too_deep(json) && is_too_deep(json) {
        return Err(format!("the JSON is nested more than {LIMIT} levels deep").into());
    }
    Ok(())
}

/// +1 for `[` and `{`, -1 for `]` and `}`.
fn step(byte: u8) -> i8 {
    i8::from(byte | 0x20 == b'{') - i8::from(byte | 0x20 == b'}')
}

/// Takes brackets in strings for real ones, which makes it many times faster than parsing.
fn may_be_too_deep(json: &[u8]) -> bool {
    let mut depth = 0_usize;
    json.as_chunks::<BLOCK>().0.iter().any(|block| {
        depth = depth.saturating_add_signed(block.iter().map(|&byte| step(byte)).sum::<i8>().into());
        depth + BLOCK > LIMIT
    })
}

#[cold]
fn is_too_deep(json: &[u8]) -> bool {
    let (mut depth, mut in_string) = (0_usize, false);
    let mut bytes = json.iter();
    while let Some(&byte) = bytes.next() {
        match byte {
            b'"' => in_string = !in_string,
            b'\\' => drop(bytes.next()),
            _ if in_string => {}
            _ => depth = depth.saturating_add_signed(step(byte).into()),
        }
        if depth > LIMIT {
            return true;
        }
    }
    false
}
