//! Avro, in Confluent's framing.

mod fit;

use std::io::BufRead;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_avro_fast::Schema;
use serde_avro_fast::de::read::SliceRead;
use serde_avro_fast::de::{DeserializerConfig, DeserializerState};
use serde_avro_fast::schema::{LogicalType, RegularType, SchemaMut};
use serde_avro_fast::ser::SerializerConfig;

use super::definition::{self, HasSchema, once};
use super::framing::{FetchedSchema, Framing, HEADER, Language, OwnSchema, Schemas, Writer, split_header};
use super::input::MAX_DEPTH;
use super::{Codec, Notation};
use crate::error::{Error, Result};

/// Avro in Confluent's framing: the codec of `#[message(avro)]`. It takes `String`, `bool`, `i32`, `i64`, floats and
/// `Uuid` too, as in `#[topic("orders", key = Avro)]`.
///
/// A topic's records are read with their writer's schema, and matched to the type's fields by name.
#[derive(Debug)]
pub struct Avro;

pub(super) struct Parsed {
    text: String,
    graph: SchemaMut,
    schema: Schema,
    /// For a schema with decimals: the same, with decimals that take no integer. The library drops the sign byte when
    /// it writes an integer as a decimal, so that 200 would be read as -56.
    without_integer_decimals: Option<Schema>,
}

#[inline]
fn parsed<T: HasSchema>() -> Result<&'static Parsed> {
    let definition = T::definition();
    once(&definition.avro, || {
        let text = definition.text(Language::Avro, definition::avro::derive)?;
        let graph: SchemaMut = text.parse().map_err(|error| brief(error).context("it is not an Avro schema"))?;
        let (mut strict, mut has_decimals) = (graph.clone(), false);
        for node in strict.nodes_mut().iter_mut().filter(|it| matches!(it.logical_type, Some(LogicalType::Decimal(_))))
        {
            (node.type_, node.logical_type, has_decimals) = (RegularType::Bytes, Some(LogicalType::BigDecimal), true);
        }
        let without_integer_decimals = has_decimals.then(|| strict.freeze()).transpose()?;
        Ok(Parsed { text, schema: graph.clone().freeze()?, graph, without_integer_decimals })
    })
}

impl<T: HasSchema + Serialize + DeserializeOwned> Codec<T> for Avro {
    const NAME: &'static str = "avro";
    const NOTATION: Notation = Notation::through_serde::<Self, T>();
    const FRAMING: Framing =
        Framing::Registry(Schemas { language: Language::Avro, own: own::<T>, prepare: Some(prepare::<T>) });

    fn encode(value: &T, out: &mut Vec<u8>) -> Result<()> {
        let parsed = parsed::<T>()?;
        out.extend_from_slice(&[0; HEADER]);
        serde_avro_fast::to_datum(value, out, &mut SerializerConfig::new(&parsed.schema)).map_err(brief)?;
        if let Some(strict) = &parsed.without_integer_decimals {
            serde_avro_fast::to_datum(value, std::io::sink(), &mut SerializerConfig::new(strict))
                .map_err(|_| "an Avro decimal is written from a `String` or an `f64`, not from an integer")?;
        }
        Ok(())
    }

    fn decode(bytes: &[u8]) -> Result<T> {
        Self::decode_written(bytes, None)
    }

    fn decode_written(bytes: &[u8], writer: Option<&Writer>) -> Result<T> {
        let (_, datum) = split_header(bytes)?;
        let mut config = DeserializerConfig::new(match writer.and_then(|writer| writer.avro.as_ref()) {
            Some(schema) => schema,
            None => &parsed::<T>()?.schema,
        });
        // Items can take no bytes, so a few bytes could otherwise claim billions of them.
        (config.max_seq_size, config.allowed_depth) = (datum.len().max(1024), MAX_DEPTH);
        let mut state = DeserializerState::with_config(SliceRead::new(datum), config);
        let value = T::deserialize(state.deserializer()).map_err(brief)?;
        if state.into_reader().fill_buf()?.is_empty() { Ok(value) } else { Err("bytes remain after the value".into()) }
    }
}

fn own<T: HasSchema>() -> Result<Option<OwnSchema>> {
    let Parsed { text, graph, .. } = parsed::<T>()?;
    let record = graph.root().type_.name().map(|name| name.fully_qualified_name().to_owned());
    Ok(Some(OwnSchema { record, text: text.clone(), imports: Vec::new() }))
}

fn prepare<T: HasSchema>(fetched: &FetchedSchema) -> Result<Writer> {
    let graph = SchemaMut::from_schemata(&fetched.text, &fetched.references).map_err(brief)?;
    // A type whose fields are all optional would read any other record as a row of nulls.
    if let (RegularType::Record(theirs), RegularType::Record(ours)) =
        (&graph.root().type_, &parsed::<T>()?.graph.root().type_)
        && theirs.name.name() != ours.name.name()
        && !ours.fields.is_empty()
        && !theirs.fields.iter().any(|their| ours.fields.iter().any(|our| our.name == their.name))
    {
        let (theirs, ours) = (theirs.name.fully_qualified_name(), ours.name.fully_qualified_name());
        return Err(format!("it is a `{theirs}`, which has none of the fields of `{ours}`").into());
    }
    fit::check(&parsed::<T>()?.graph, &fit::with_connect_units(&fetched.text, &fetched.references)?)?;
    Ok(Writer {
        avro: Some(graph.freeze().map_err(brief)?),
        #[cfg(feature = "protobuf")]
        protobuf: Default::default(),
    })
}

/// The library's messages can hold a whole schema, or a whole value.
#[cold]
fn brief(error: impl std::fmt::Display) -> Error {
    format!("{:.300}", error.to_string()).into()
}
