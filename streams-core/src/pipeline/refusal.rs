//! Why a pipeline does not run: a code for programs, and a sentence for people.

use std::fmt;

use serde::Serialize;

/// SPQR's names, where it has one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub(super) enum Code {
    Ok,
    InvalidJson,
    LimitExceeded,
    InvalidId,
    MissingConfiguration,
    MissingPipelineId,
    NonUniquePipelineId,
    UnknownPipelineId,
    MissingQueues,
    MissingQueueConfiguration,
    MissingQueueId,
    NonUniqueQueueId,
    MissingComponents,
    MissingComponentConfiguration,
    MissingComponentId,
    MissingComponentName,
    MissingComponentVersion,
    MissingComponentType,
    NonUniqueComponentId,
    UnknownComponentName,
    UnknownComponentVersion,
    WrongComponentType,
    MissingSourceQueue,
    UnknownSourceQueue,
    NotPermittedSourceQueueRef,
    MissingDestinationQueue,
    UnknownDestinationQueue,
    NotPermittedDestinationQueueRef,
    MissingSource,
    MissingEmitter,
    UnconnectedQueue,
    CyclicQueues,
    ComponentInitializationFailed,
    PipelineInitializationFailed,
    TechnicalError,
}

impl Code {
    pub fn because(self, why: impl fmt::Display) -> Refusal {
        Refusal { code: self, why: why.to_string() }
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{code}: {why}")]
pub(super) struct Refusal {
    pub code: Code,
    pub why: String,
}
