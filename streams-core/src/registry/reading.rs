//! Decoding one topic's keys or values, each with its writer's schema.

use std::sync::Arc;

use super::Registry;
use crate::codec::{FetchedSchema, Format, Framing, Language, Schemas, Writer, split_header};
use crate::error::Result;

pub(crate) struct Reading<T> {
    format: Format<T>,
    /// `None` if the codec needs no writer's schema, or there is no registry.
    writers: Option<Box<Writers>>,
}

/// This reader's own, so that a known schema costs no lock.
struct Writers {
    registry: Arc<Registry>,
    language: Language,
    prepare: fn(&FetchedSchema) -> Result<Writer>,
    /// Sorted by id. An error says why the schema does not suit the type.
    known: Vec<(u32, Result<Writer, String>)>,
}

impl<T> Reading<T> {
    pub fn new(format: Format<T>, registry: Option<&Arc<Registry>>) -> Self {
        let writers = match (format.encoding.framing, registry) {
            (Framing::Registry(Schemas { language, prepare: Some(prepare), .. }), Some(registry)) => {
                Some(Box::new(Writers { registry: registry.clone(), language, prepare, known: Vec::new() }))
            }
            _ => None,
        };
        Self { format, writers }
    }

    /// `part` is "key" or "value".
    #[inline]
    pub fn decode(&mut self, bytes: Option<&[u8]>, part: &str) -> Result<T> {
        let decoded = match (&mut self.writers, bytes) {
            (Some(writers), Some(bytes)) => writers.decode(self.format, bytes),
            _ => self.format.decode(bytes),
        };
        decoded
            .map_err(|error| error.context(format_args!("cannot decode the {part} as {}", self.format.encoding.name)))
    }
}

impl Writers {
    fn decode<T>(&mut self, format: Format<T>, bytes: &[u8]) -> Result<T> {
        let (id, _) = split_header(bytes)?;
        let decoded = self.get(id).and_then(|writer| format.decode_written(Some(bytes), Some(writer)));
        decoded.map_err(|error| error.context(format_args!("schema {id}")))
    }

    #[inline]
    fn get(&mut self, id: u32) -> Result<&Writer> {
        let index = match self.known.binary_search_by_key(&id, |(id, _)| *id) {
            Ok(index) => index,
            Err(index) => self.learn(id, index).map(|()| index)?,
        };
        self.known[index].1.as_ref().map_err(|problem| problem.as_str().into())
    }

    #[cold]
    fn learn(&mut self, id: u32, index: usize) -> Result<()> {
        let fetched = self.registry.schema(id)?;
        let writer = if fetched.language == self.language {
            (self.prepare)(&fetched).map_err(|error| error.to_string())
        } else {
            Err(format!("its language is {:?}, not {:?}", fetched.language, self.language))
        };
        self.known.insert(index, (id, writer));
        Ok(())
    }
}
