//! The Schema Registry: the schemas that inputs were written with, and the ids of those that outputs are.
//!
//! The declared topics' ids are found before anything starts. After that no call waits: what is not known yet is
//! fetched on a thread of its own, and the caller gets a transient error.

mod answers;
mod api;
mod chosen;
#[cfg_attr(not(feature = "registry"), path = "no_http.rs")]
mod http;
mod reading;

use std::sync::Arc;
use std::time::Instant;

use self::answers::Answers;
use self::api::{Api, Failure};
pub(crate) use self::chosen::ChosenTopics;
pub(crate) use self::reading::Reading;
use crate::codec::{Encoding, FetchedSchema, Framing, Language, OwnSchema, SchemaIds};
use crate::config::{RegistrySettings, SubjectName};
use crate::error::Result;
use crate::time::millis;

/// A start waits this many timeouts for a registry that is down.
const PATIENCE: u32 = 3;

pub(crate) struct Registry {
    api: Arc<Api>,
    settings: RegistrySettings,
    schemas: Answers<u32, Arc<FetchedSchema>>,
    /// By subject and schema.
    ids: Answers<(String, String), u32>,
}

/// A schema, and where it belongs.
struct Subject {
    name: String,
    language: Language,
    schema: OwnSchema,
}

impl Registry {
    /// Blocks until the registry has answered, and has accepted the login.
    pub fn connect(settings: &RegistrySettings) -> Result<Self> {
        if settings.urls.is_empty() {
            return Err("a topic's codec needs a Schema Registry; set `schema.registry.url`".into());
        }
        let api = Arc::new(Api::new(settings)?);
        let registry = Self { api, settings: settings.clone(), schemas: Answers::default(), ids: Answers::default() };
        registry.patiently(Api::greet)?;
        Ok(registry)
    }

    /// Registers a topic's schemas, or looks them up. It blocks.
    pub fn settle(&self, topic: &str, parts: [Encoding; 2]) -> Result<SchemaIds> {
        self.each_subject(topic, parts, |subject| self.patiently(|api| api.id(&subject)))
    }

    /// Fails as [`Self::settle`] would, and changes nothing. It blocks.
    pub fn check(&self, topic: &str, parts: [Encoding; 2]) -> Result<()> {
        self.each_subject(topic, parts, |subject| self.patiently(|api| api.check(&subject)).map(|()| 0)).map(drop)
    }

    /// Like [`Self::settle`], for a topic that is chosen while running. A refusal is the registry's or the program's
    /// to mend, not the record's, so it is transient too.
    fn ids(&self, topic: &str, parts: [Encoding; 2]) -> Result<SchemaIds> {
        self.each_subject(topic, parts, |subject| {
            let (api, key) = (self.api.clone(), (subject.name.clone(), subject.schema.text.clone()));
            self.ids.get(key, move || api.id(&subject).map(Some))?.ok_or_else(|| "the schema has no id".into())
        })
    }

    /// Only the registry's own word that there is no such schema makes an error that is not transient.
    fn schema(&self, id: u32) -> Result<Arc<FetchedSchema>> {
        let api = self.api.clone();
        let schema = self.schemas.get(id, move || Ok(api.schema(id)?.map(Arc::new)))?;
        schema.ok_or_else(|| "the registry has no such schema".into())
    }

    fn each_subject(
        &self,
        topic: &str,
        [key, value]: [Encoding; 2],
        find: impl Fn(Subject) -> Result<u32>,
    ) -> Result<SchemaIds> {
        let id = |part, encoding: Encoding, strategy| -> Result<Option<u32>> {
            let Framing::Registry(schemas) = encoding.framing else { return Ok(None) };
            let schema = (schemas.own)()?.ok_or("its type has no schema")?;
            let name = match (strategy, &schema.record) {
                (SubjectName::Topic, _) => format!("{topic}-{part}"),
                (SubjectName::Record, Some(record)) => record.clone(),
                (SubjectName::TopicRecord, Some(record)) => format!("{topic}-{record}"),
                (_, None) => {
                    let problem = format!("the {part} of `{topic}` is not a record with a name");
                    return Err(format!("{problem}, which `{part}.subject.name.strategy` needs").into());
                }
            };
            let goal = format!("cannot use the subject `{name}` for the {part} of `{topic}`");
            find(Subject { name, language: schemas.language, schema }).map(Some).map_err(|error| error.context(goal))
        };
        let RegistrySettings { key_subject, value_subject, .. } = self.settings;
        Ok(SchemaIds { key: id("key", key, key_subject)?, value: id("value", value, value_subject)? })
    }

    fn patiently<T>(&self, call: impl Fn(&Api) -> Result<T, Failure>) -> Result<T> {
        let start = Instant::now();
        loop {
            match call(&self.api) {
                Err(failure) if failure.is_outage() && start.elapsed() < self.settings.timeout * PATIENCE => {
                    std::thread::sleep(millis(200));
                }
                outcome => return Ok(outcome?),
            }
        }
    }
}
