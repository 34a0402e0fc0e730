//! The calls of Confluent's REST interface. Each blocks.

use std::collections::BTreeSet;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};

use super::Subject;
use super::http::Http;
use crate::codec::{FetchedSchema, Language};
use crate::config::RegistrySettings;
use crate::error::Result;

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
const NO_SUBJECT: u32 = 40401;
const NO_VERSION: u32 = 40402;
const NO_SCHEMA: u32 = 40403;

#[derive(Debug, thiserror::Error)]
#[cfg_attr(not(feature = "registry"), expect(dead_code))]
pub(super) enum Failure {
    #[error("cannot reach the Schema Registry at {url}: {cause}; see `schema.registry.url`")]
    Unreachable { url: String, cause: String },
    #[error("no TLS connection to the Schema Registry at {url}: {cause}; see `schema.registry.ssl.ca.location`")]
    Tls { url: String, cause: String },
    #[error("the Schema Registry at {url} refuses the login; see `basic.auth.user.info` or `bearer.auth.token`")]
    Login { url: String },
    /// `code` is the registry's own, which a proxy's page lacks.
    #[error("the Schema Registry at {url} answers {status}: {message:.500}")]
    Status { url: String, status: u16, code: Option<u32>, message: String },
    #[error("{0}")]
    Refused(String),
}

impl Failure {
    pub fn is_outage(&self) -> bool {
        matches!(self, Self::Unreachable { .. } | Self::Status { status: 408 | 429 | 500.., .. })
    }

    fn code(&self) -> Option<u32> {
        if let Self::Status { code, .. } = self { *code } else { None }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Schema {
    schema: String,
    /// Registries from before Protobuf know no such field.
    #[serde(skip_serializing_if = "Option::is_none")]
    schema_type: Option<Language>,
    #[serde(skip_serializing_if = "Option::is_none")]
    references: Option<Vec<Reference>>,
}

#[derive(Serialize, Deserialize)]
struct Reference {
    name: String,
    subject: String,
    version: i32,
}

pub(super) struct Api {
    http: Http,
    auto_register: bool,
    query: &'static str,
}

impl Api {
    pub fn new(settings: &RegistrySettings) -> Result<Self> {
        let query = if settings.normalize { "?normalize=true" } else { "" };
        Ok(Self { http: Http::new(settings)?, auto_register: settings.auto_register, query })
    }

    /// A login need not be allowed to make this call.
    pub fn greet(&self) -> Result<(), Failure> {
        match self.call::<IgnoredAny>("/schemas/types", None) {
            Ok(_) | Err(Failure::Status { status: 403, .. }) => Ok(()),
            Err(failure) => Err(failure),
        }
    }

    pub fn schema(&self, id: u32) -> Result<Option<FetchedSchema>, Failure> {
        // An id is a Java `int`, and a registry answers for a larger one as for a wrong address.
        if i32::try_from(id).is_err() {
            return Ok(None);
        }
        let Schema { schema: text, schema_type, references } = match self.call(&format!("/schemas/ids/{id}"), None) {
            Err(failure) if failure.code() == Some(NO_SCHEMA) => return Ok(None),
            outcome => outcome?,
        };
        let language = schema_type.unwrap_or_default();
        let mut unread = references.filter(|_| language == Language::Avro).unwrap_or_default();
        let (mut seen, mut references) = (BTreeSet::new(), Vec::new());
        while let Some(Reference { name, subject, version }) = unread.pop() {
            if seen.insert(name) {
                let found: Schema = self.call(&format!("{}/versions/{version}?deleted=true", path(&subject)), None)?;
                unread.extend(found.references.into_iter().flatten());
                references.push(found.schema);
            }
        }
        Ok(Some(FetchedSchema { language, text, references }))
    }

    /// Looks first, since a login that may not register can still use what is there.
    pub fn id(&self, subject: &Subject) -> Result<u32, Failure> {
        let schema = self.describe(subject)?;
        match self.look_up(subject, &schema)? {
            Some(id) => Ok(id),
            None => {
                let registered = self.call(&format!("{}/versions{}", path(&subject.name), self.query), Some(&schema));
                registered.map(|Identified { id }| id)
            }
        }
    }

    pub fn check(&self, subject: &Subject) -> Result<(), Failure> {
        #[derive(Deserialize)]
        struct Verdict {
            is_compatible: bool,
        }

        let schema = self.describe(subject)?;
        if self.look_up(subject, &schema)?.is_some() {
            return Ok(());
        }
        match self.call(&format!("/compatibility{}/versions/latest", path(&subject.name)), Some(&schema)) {
            Ok(Verdict { is_compatible: false }) => {
                Err(Failure::Refused(format!("its latest schema is incompatible with {}", schema.schema)))
            }
            Err(failure) if !matches!(failure.code(), Some(NO_SUBJECT | NO_VERSION)) => Err(failure),
            _ => Ok(()),
        }
    }

    /// `None` if the schema is to be registered.
    fn look_up(&self, subject: &Subject, schema: &Schema) -> Result<Option<u32>, Failure> {
        match self.call(&format!("{}{}", path(&subject.name), self.query), Some(schema)) {
            Ok(Identified { id }) => Ok(Some(id)),
            Err(failure) if !matches!(failure.code(), Some(NO_SUBJECT | NO_SCHEMA)) => Err(failure),
            Err(_) if self.auto_register => Ok(None),
            Err(_) => Err(Failure::Refused(format!(
                "`auto.register.schemas` is off, and it lacks the type's schema. Give the type one that it has, with \
                 `schema =`, or register this: {}",
                schema.schema
            ))),
        }
    }

    /// Confluent's serializers register each imported file under its path.
    fn describe(&self, subject: &Subject) -> Result<Schema, Failure> {
        #[derive(Deserialize)]
        struct Versioned {
            version: i32,
        }

        let refer = |import: &String| match self.call(&format!("{}/versions/latest", path(import)), None) {
            Ok(Versioned { version }) => Ok(Reference { name: import.clone(), subject: import.clone(), version }),
            Err(failure) if failure.code() == Some(NO_SUBJECT) => Err(Failure::Refused(format!(
                "its schema imports `{import}`; register that under the same subject name"
            ))),
            Err(failure) => Err(failure),
        };
        let references: Vec<_> = subject.schema.imports.iter().map(refer).collect::<Result<_, _>>()?;
        Ok(Schema {
            schema: subject.schema.text.clone(),
            schema_type: Some(subject.language).filter(|language| *language != Language::Avro),
            references: Some(references).filter(|references| !references.is_empty()),
        })
    }

    fn call<T: DeserializeOwned>(&self, path: &str, body: Option<&Schema>) -> Result<T, Failure> {
        let body = body.map(|schema| serde_json::json!(schema).to_string());
        self.http.call(path, body.as_deref())
    }
}

#[derive(Deserialize)]
struct Identified {
    id: u32,
}

fn path(subject: &str) -> String {
    format!("/subjects/{}", utf8_percent_encode(subject, RESERVED))
}
