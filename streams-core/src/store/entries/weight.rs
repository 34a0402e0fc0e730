//! What an entry takes outside the table, in one byte.

/// A number of bytes, rounded up to three significant bits as an allocator would.
#[derive(Clone, Copy)]
pub(super) struct Weight(u8);

impl Weight {
    pub const ZERO: Self = Self(0);

    #[inline]
    pub fn of(bytes: usize) -> Self {
        let shift = (bytes | 4).ilog2() - 2;
        Self((shift as usize * 4 + bytes.div_ceil(1 << shift)) as u8)
    }

    #[inline]
    pub fn bytes(self) -> usize {
        let class = usize::from(self.0);
        if class < 4 { class } else { (4 + class % 4) << (class / 4 - 1) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_weight_is_at_most_a_quarter_too_high() {
        for bytes in (0..5000).chain([1 << 20, (1 << 30) + 1]) {
            assert!((bytes..=bytes + bytes / 4).contains(&Weight::of(bytes).bytes()), "{bytes}");
        }
    }
}
