//! What surrounds a value in a topic: nothing, Kafka Connect's envelope, or Confluent's header.
//!
//! A codec never meets the registry. It writes schema id 0, which is replaced as the record leaves its task, and it is
//! handed the writer's schema, if there is a registry to have it from.

use crate::error::Result;
use crate::record::RawRecord;

/// The magic byte, and the schema's id.
pub(crate) const HEADER: usize = 5;

#[derive(Clone, Copy, Debug)]
pub enum Framing {
    Bare,
    /// It may be in an envelope, whose payload may be null. The function fails if the type cannot be written.
    Connect(fn() -> Result<()>),
    Registry(Schemas),
}

/// How a codec deals with the schemas of one type.
#[derive(Clone, Copy, Debug)]
pub struct Schemas {
    pub(crate) language: Language,
    /// The schema to register. `None` if the type can only be read.
    pub(crate) own: fn() -> Result<Option<OwnSchema>>,
    /// `None` if reading needs no schema.
    pub(crate) prepare: Option<fn(&FetchedSchema) -> Result<Writer>>,
}

/// As the registry names them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "UPPERCASE")]
#[expect(missing_docs, reason = "only generated code names it")]
pub enum Language {
    #[default]
    Avro,
    Protobuf,
    Json,
    #[serde(other)]
    Other,
}

pub(crate) struct OwnSchema {
    /// The full name of its record or message, if it is one.
    pub record: Option<String>,
    pub text: String,
    /// The subjects of the files that it imports.
    pub imports: Vec<String>,
}

#[cfg_attr(not(feature = "avro"), expect(dead_code))]
pub(crate) struct FetchedSchema {
    pub language: Language,
    pub text: String,
    /// The texts of the schemas that an Avro schema refers to, directly or not.
    pub references: Vec<String>,
}

/// The schema that a record was written with, made ready for one type.
pub struct Writer {
    #[cfg(feature = "avro")]
    pub(super) avro: Option<serde_avro_fast::Schema>,
    #[cfg(feature = "protobuf")]
    pub(super) protobuf: super::protobuf::Messages,
}

/// The schema's id, and what follows it.
#[inline]
pub(crate) fn split_header(bytes: &[u8]) -> Result<(u32, &[u8])> {
    match bytes.split_first_chunk::<HEADER>() {
        Some((&[0, a, b, c, d], rest)) => Ok((u32::from_be_bytes([a, b, c, d]), rest)),
        Some(_) => Err("it does not start with a zero byte and a schema id, as Confluent's serializers write".into()),
        None => Err("it is too short to hold a schema id".into()),
    }
}

/// The ids of the schemas that a topic's keys and values are written with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct SchemaIds {
    pub key: Option<u32>,
    pub value: Option<u32>,
}

/// Buffers in which one record after another gets its schema ids.
#[derive(Default)]
pub(crate) struct Stamper {
    key: Vec<u8>,
    value: Vec<u8>,
}

impl Stamper {
    pub fn stamp<'a>(&'a mut self, ids: SchemaIds, record: &RawRecord<'a>) -> RawRecord<'a> {
        fn stamp<'a>(id: Option<u32>, bytes: Option<&'a [u8]>, buffer: &'a mut Vec<u8>) -> Option<&'a [u8]> {
            let (Some(id), Some(bytes)) = (id, bytes) else { return bytes };
            bytes.clone_into(buffer);
            buffer[1..HEADER].copy_from_slice(&id.to_be_bytes());
            Some(buffer)
        }
        record.clone().map(|key, value| (stamp(ids.key, key, &mut self.key), stamp(ids.value, value, &mut self.value)))
    }
}
