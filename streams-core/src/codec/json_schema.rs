//! JSON, in Confluent's framing.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::definition::{self, HasSchema};
use super::framing::{Framing, HEADER, Language, OwnSchema, Schemas, split_header};
use super::{Codec, Json, Notation};
use crate::error::{Error, Result};

/// JSON after the id of a registered JSON Schema: the codec of `#[message(json_schema)]`.
///
/// A record is checked against the type, as by [`Json`], and not against its schema.
#[derive(Debug)]
pub struct JsonSchema;

impl<T: HasSchema + Serialize + DeserializeOwned> Codec<T> for JsonSchema {
    const NAME: &'static str = "json-schema";
    const NOTATION: Notation = Notation::through_serde::<Self, T>();
    const FRAMING: Framing = Framing::Registry(Schemas { language: Language::Json, own: own::<T>, prepare: None });

    fn encode(value: &T, out: &mut Vec<u8>) -> Result<()> {
        out.extend_from_slice(&[0; HEADER]);
        Json::encode(value, out)
    }

    fn decode(bytes: &[u8]) -> Result<T> {
        Json::decode(split_header(bytes)?.1)
    }
}

fn own<T: HasSchema>() -> Result<Option<OwnSchema>> {
    #[derive(Deserialize)]
    struct Titled {
        title: Option<String>,
    }

    let text = T::definition().text(Language::Json, definition::json::derive)?;
    let Titled { title } =
        serde_json::from_str(&text).map_err(|it| Error::from(it).context("it is not a JSON Schema"))?;
    Ok(Some(OwnSchema { record: title, text, imports: Vec::new() }))
}
