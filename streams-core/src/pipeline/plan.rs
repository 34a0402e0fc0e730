//! A pipeline whose structure has been checked. Its settings are checked as it is compiled.

use std::collections::{BTreeMap, BTreeSet};

use super::definition::{self, Definition, Text};
use super::refusal::{Code, Refusal};
use super::registry::{self, Kind, Registration};

/// Of components, and of queues.
const MOST_PARTS: usize = 100;
const MOST_SETTINGS: usize = 1000;
/// Of an id or a setting's name, in bytes.
const LONGEST_NAME: usize = 100;

pub(super) struct Plan {
    pub id: String,
    pub queues: BTreeMap<String, Queue>,
    /// Each comes after all that write its queue, and otherwise as written.
    pub steps: Vec<Step>,
}

pub(super) struct Queue {
    pub counts_in: bool,
    pub counts_out: bool,
}

pub(super) struct Step {
    pub id: String,
    pub component: &'static Registration,
    pub settings: BTreeMap<String, String>,
    pub from: Option<String>,
    pub to: Option<String>,
    pub is_counted: bool,
    pub is_timed: bool,
}

impl Plan {
    pub fn read(json: &[u8]) -> Result<Self, Refusal> {
        let Definition { id, queues, components, .. } = Definition::read(json)?;
        let (queues, components) = (queues.unwrap_or_default(), components.unwrap_or_default());
        let id = topic_part(id.as_id().ok_or_else(|| Code::MissingPipelineId.because("the pipeline has no `id`"))?)?;
        if components.is_empty() {
            return Err(Code::MissingComponents.because("the pipeline has no `components`"));
        } else if queues.is_empty() {
            return Err(Code::MissingQueues.because("the pipeline has no `queues`"));
        }
        check_limits(queues.len(), &components)?;
        let queues = read_queues(queues)?;
        let mut steps = Vec::new();
        for (number, component) in (1..).zip(components) {
            let missing = || Code::MissingComponentConfiguration.because(format_args!("component {number} is null"));
            steps.push(Step::read(number, component.ok_or_else(missing)?, &queues, &steps)?);
        }
        check_connections(&steps)?;
        Ok(Self { id, queues, steps: in_flow_order(steps)? })
    }
}

/// Ids become part of topics' names.
fn topic_part(id: String) -> Result<String, Refusal> {
    if is_name(&id) {
        return Ok(id);
    }
    Err(Code::InvalidId.because(format_args!("`{id:.LONGEST_NAME$}` will not do as an id; use {NAME_RULE}")))
}

pub(super) const NAME_RULE: &str = "up to 100 ASCII letters, digits, `.`, `_` and `-`";

pub(super) fn is_name(text: &str) -> bool {
    let is_legal = |letter: char| letter.is_ascii_alphanumeric() || "._-".contains(letter);
    text.len() <= LONGEST_NAME && text.chars().all(is_legal) && !text.trim_matches('.').is_empty()
}

fn check_limits(queues: usize, components: &[Option<definition::Component>]) -> Result<(), Refusal> {
    let names = || components.iter().flatten().flat_map(|it| it.settings.iter().flat_map(BTreeMap::keys));
    let why = if queues.max(components.len()) > MOST_PARTS {
        format!("a pipeline may have at most {MOST_PARTS} components and {MOST_PARTS} queues")
    } else if names().count() > MOST_SETTINGS {
        format!("a pipeline may have at most {MOST_SETTINGS} settings")
    } else if names().any(|name| name.len() > LONGEST_NAME) {
        format!("a setting's name may have at most {LONGEST_NAME} bytes")
    } else {
        return Ok(());
    };
    Err(Code::LimitExceeded.because(why))
}

fn read_queues(written: Vec<Option<definition::Queue>>) -> Result<BTreeMap<String, Queue>, Refusal> {
    let mut queues = BTreeMap::new();
    for (number, queue) in (1..).zip(written) {
        let queue = queue.ok_or_else(|| Code::MissingQueueConfiguration.because(format!("queue {number} is null")))?;
        let id = queue.id.as_id().ok_or_else(|| Code::MissingQueueId.because(format!("queue {number} has no `id`")))?;
        if id.len() > LONGEST_NAME {
            return Err(Code::InvalidId.because(format!("queue {number}'s `id` has more than {LONGEST_NAME} bytes")));
        } else if queues.contains_key(&id) {
            return Err(Code::NonUniqueQueueId.because(format!("two queues have the id `{id}`")));
        }
        let (counts_in, counts_out) = (queue.attach_insertion_counter.0, queue.attach_retrieval_counter.0);
        queues.insert(id, Queue { counts_in, counts_out });
    }
    Ok(queues)
}

/// One of a component's two queues, and the codes of its mistakes.
struct End {
    field: &'static str,
    absent_in: Kind,
    missing: Code,
    unknown: Code,
    not_permitted: Code,
}

const FROM: End = End {
    field: "fromQueue",
    absent_in: Kind::Source,
    missing: Code::MissingSourceQueue,
    unknown: Code::UnknownSourceQueue,
    not_permitted: Code::NotPermittedSourceQueueRef,
};

const TO: End = End {
    field: "toQueue",
    absent_in: Kind::Emitter,
    missing: Code::MissingDestinationQueue,
    unknown: Code::UnknownDestinationQueue,
    not_permitted: Code::NotPermittedDestinationQueueRef,
};

impl End {
    fn read(&self, text: &Text, kind: Kind, queues: &BTreeMap<String, Queue>) -> Result<Option<String>, Refusal> {
        let field = self.field;
        match (text.as_id(), kind == self.absent_in) {
            (Some(_), true) => Err(self.not_permitted.because(format!("the type {kind} has no `{field}`"))),
            (None, false) => Err(self.missing.because(format!("it needs a `{field}`"))),
            (Some(id), false) if !queues.contains_key(&id) => {
                Err(self.unknown.because(format!("its `{field}`, `{id:.LONGEST_NAME$}`, is not among the `queues`")))
            }
            (id, _) => Ok(id),
        }
    }
}

impl Step {
    fn read(
        number: usize,
        written: definition::Component,
        queues: &BTreeMap<String, Queue>,
        earlier: &[Self],
    ) -> Result<Self, Refusal> {
        let missing = || Code::MissingComponentId.because(format!("component {number} has no `id`"));
        let id = topic_part(written.id.as_id().ok_or_else(missing)?)?;
        if earlier.iter().any(|step| step.id == id) {
            return Err(Code::NonUniqueComponentId.because(format!("two components have the id `{id}`")));
        }
        Self::identified(id.clone(), written, queues)
            .map_err(|Refusal { code, why }| code.because(format!("component `{id}`: {why}")))
    }

    fn identified(id: String, it: definition::Component, queues: &BTreeMap<String, Queue>) -> Result<Self, Refusal> {
        let name = it.name.trimmed().ok_or_else(|| Code::MissingComponentName.because("it has no `name`"))?;
        let version =
            it.version.trimmed().ok_or_else(|| Code::MissingComponentVersion.because("it has no `version`"))?;
        let kind =
            Kind::named(it.kind.trimmed().ok_or_else(|| Code::MissingComponentType.because("it has no `type`"))?)?;
        let (from, to) = (FROM.read(&it.from_queue, kind, queues)?, TO.read(&it.to_queue, kind, queues)?);
        let component = registry::find(name, version)?;
        if component.kind() != kind {
            let why = format!("the `type` of `{}` is {}", component.name, component.kind());
            return Err(Code::WrongComponentType.because(why));
        }
        let settings = it.settings.into_iter().flatten().filter_map(|(name, text)| Some((name, text.0?))).collect();
        let (is_counted, is_timed) = (it.attach_message_counter.0, it.attach_processing_timer.0);
        Ok(Self { id, component, settings, from, to, is_counted, is_timed })
    }
}

fn check_connections(steps: &[Step]) -> Result<(), Refusal> {
    for (kind, code) in [(Kind::Source, Code::MissingSource), (Kind::Emitter, Code::MissingEmitter)] {
        if !steps.iter().any(|step| step.component.kind() == kind) {
            return Err(code.because(format!("the pipeline needs a component of the type {kind}")));
        }
    }
    let written = BTreeSet::from_iter(steps.iter().flat_map(|step| &step.to));
    let read = BTreeSet::from_iter(steps.iter().flat_map(|step| &step.from));
    match written.symmetric_difference(&read).next() {
        Some(queue) if written.contains(queue) => {
            Err(Code::UnconnectedQueue
                .because(format!("nothing reads the queue `{queue}`, so its messages would be lost")))
        }
        Some(queue) => Err(Code::UnconnectedQueue.because(format!("the queue `{queue}` is read, but never written"))),
        None => Ok(()),
    }
}

fn in_flow_order(mut waiting: Vec<Step>) -> Result<Vec<Step>, Refusal> {
    let mut ordered = Vec::new();
    while !waiting.is_empty() {
        let is_ready = |step: &Step| step.from.is_none() || waiting.iter().all(|writer| writer.to != step.from);
        let Some(next) = waiting.iter().position(is_ready) else {
            let operators = Vec::from_iter(waiting.iter().filter(|step| step.to.is_some()).map(|step| &*step.id));
            let why = format!("messages would go round in a circle among `{}`", operators.join("`, `"));
            return Err(Code::CyclicQueues.because(why));
        };
        ordered.push(waiting.remove(next));
    }
    Ok(ordered)
}
