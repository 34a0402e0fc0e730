//! What is known of the partitions that a stream's keys are in.

use crate::codec::{Encoding, Framing};

/// Whether records with equal keys are known to be in one partition.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Placement {
    /// They are, except for null keys, which producers spread.
    Placed(Rule),
    /// They are, by [`Rule::Standard`].
    Repartitioned,
    /// They are if the topics that they come from have equal partition counts.
    Merged(Rule),
    /// The key may have changed, so state needs a repartition first.
    Scattered,
}

/// The bytes whose hash chose each key's partition.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Rule {
    /// Those that a repartition uses, which for text and numbers are Java's.
    Standard,
    /// Those that a producer wrote, in the codec with this name.
    Codec(&'static str),
    /// It depends on partition counts, or is the user's own.
    Unknown,
}

impl Placement {
    /// As a producer places keys of this encoding. A schema or its id is hashed with the key, so when that changes,
    /// an equal key moves.
    pub fn of_source(key: Encoding) -> Self {
        match key.framing {
            Framing::Bare => Self::Placed(if key.is_java() { Rule::Standard } else { Rule::Codec(key.name) }),
            Framing::Connect(_) | Framing::Registry(_) => Self::Scattered,
        }
    }

    pub fn rule(self) -> Rule {
        match self {
            Self::Placed(rule) | Self::Merged(rule) => rule,
            Self::Repartitioned => Rule::Standard,
            Self::Scattered => Rule::Unknown,
        }
    }

    /// Whether state can follow without any repartition.
    pub fn is_by_key(self) -> bool {
        matches!(self, Self::Placed(_) | Self::Repartitioned)
    }

    /// Whether, with equal partition counts, equal keys of the two would meet.
    pub fn agrees_with(self, other: Self) -> bool {
        self.rule() == other.rule() && self.rule() != Rule::Unknown
    }
}
