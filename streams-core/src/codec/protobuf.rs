//! Protobuf, in Confluent's framing.
//!
//! A schema is a whole `.proto` file. So after the header come the *indexes*, which say which of its messages this is:
//! their count, and then the message's place at each level of nesting, as zigzag varints. A lone 0 stands for `[0]`.

use base64::prelude::{BASE64_STANDARD, Engine};
use prost::Message;
use prost::encoding::{decode_varint, encode_varint};
use prost_types::{DescriptorProto, FileDescriptorProto};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::definition::{HasSchema, Source, once, without_bom};
use super::framing::{FetchedSchema, Framing, HEADER, Language, OwnSchema, Schemas, Writer, split_header};
use super::{Codec, Notation};
use crate::error::Result;

const FIRST: &[u8] = &[0];
const FIRST_IN_FULL: &[u8] = &[2, 0];
/// The registry has these files already.
const BUILT_IN: [&str; 3] = ["google/protobuf/", "google/type/", "confluent/"];

/// Protobuf in Confluent's framing: the codec of `#[message(protobuf)]`.
///
/// A topic's record must be the message that the type is named after, according to its writer's schema.
#[derive(Debug)]
pub struct Protobuf;

/// Every message of a file.
#[derive(Default)]
pub(super) struct Messages(Vec<Entry>);

struct Entry {
    indexes: Vec<u8>,
    full_name: String,
    /// Whether it has the name that the type asks for.
    is_wanted: bool,
}

impl Messages {
    fn of(file: &FileDescriptorProto, wanted: &str) -> Self {
        let mut messages = Self::default();
        messages.add(&file.message_type, file.package(), &[], wanted);
        messages
    }

    fn add(&mut self, siblings: &[DescriptorProto], scope: &str, path: &[u64], wanted: &str) {
        // A map's entry type is not in the file's text, so Java gives it no index.
        let written = siblings.iter().filter(|it| !it.options.as_ref().is_some_and(|options| options.map_entry()));
        for (index, message) in (0..).zip(written) {
            let (path, mut indexes) = ([path, &[index]].concat(), Vec::new());
            let listed = if path == [0] { &[] } else { &path[..] };
            [listed.len() as u64].iter().chain(listed).for_each(|number| encode_varint(number << 1, &mut indexes));
            let full_name =
                if scope.is_empty() { message.name().into() } else { format!("{scope}.{}", message.name()) };
            let is_wanted = full_name.strip_suffix(wanted).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'));
            self.0.push(Entry { indexes, full_name: full_name.clone(), is_wanted });
            self.add(&message.nested_type, &full_name, &path, wanted);
        }
    }

    fn wanted(self, name: &str) -> Result<Entry> {
        let mut wanted = self.0.into_iter().filter(|entry| entry.is_wanted);
        match (wanted.next(), wanted.next()) {
            (Some(entry), None) => Ok(entry),
            (None, _) => Err(format!("it has no message `{name}`; say which is meant with `name =`").into()),
            (Some(Entry { full_name: one, .. }), Some(Entry { full_name: other, .. })) => {
                Err(format!("`{name}` could be `{one}` or `{other}`; say which with `name =`").into())
            }
        }
    }

    #[inline]
    fn check(&self, indexes: &[u8], name: &str) -> Result<()> {
        match self.0.iter().find(|entry| entry.indexes == indexes) {
            Some(entry) if entry.is_wanted => Ok(()),
            Some(entry) => Err(format!("it is a `{}`, not a `{name}`", entry.full_name).into()),
            None => Err("its message indexes name no message of its schema".into()),
        }
    }
}

impl<T: HasSchema + Message + Default + Serialize + DeserializeOwned> Codec<T> for Protobuf {
    const NAME: &'static str = "protobuf";
    const NOTATION: Notation = Notation::through_serde::<Self, T>();
    const FRAMING: Framing =
        Framing::Registry(Schemas { language: Language::Protobuf, own: own::<T>, prepare: Some(prepare::<T>) });

    fn encode(value: &T, out: &mut Vec<u8>) -> Result<()> {
        let indexes = once(&T::definition().indexes, || Ok(own_file::<T>()?.map_or(FIRST.into(), |it| it.2.indexes)))?;
        out.extend_from_slice(&[0; HEADER]);
        out.extend_from_slice(indexes);
        Ok(value.encode(out)?)
    }

    fn decode(bytes: &[u8]) -> Result<T> {
        Self::decode_written(bytes, None)
    }

    fn decode_written(bytes: &[u8], writer: Option<&Writer>) -> Result<T> {
        let (indexes, message) = split_indexes(split_header(bytes)?.1)?;
        writer.map_or(Ok(()), |writer| writer.protobuf.check(indexes, T::definition().name))?;
        Ok(<T as Message>::decode(message)?)
    }
}

/// The indexes in their shortest form, and the message.
#[inline]
fn split_indexes(bytes: &[u8]) -> Result<(&[u8], &[u8])> {
    let mut rest = bytes;
    let mut next = || match decode_varint(&mut rest) {
        Ok(zigzag) if zigzag % 2 == 0 => Ok(zigzag / 2),
        Ok(_) => Err("one of its message indexes is negative"),
        Err(_) => Err("its message indexes are cut short"),
    };
    for _ in 0..next()? {
        next()?;
    }
    let indexes = &bytes[..bytes.len() - rest.len()];
    Ok((if indexes == FIRST_IN_FULL { FIRST } else { indexes }, rest))
}

fn parse(text: &str) -> Result<FileDescriptorProto> {
    protox_parse::parse("schema.proto", text).map_err(|error| {
        let place = error.span().and_then(|span| text.get(..span.start));
        let line = place.map(|before| format!(", at line {}", before.matches('\n').count() + 1));
        format!("it is not a Protobuf schema: {error}{}", line.unwrap_or_default()).into()
    })
}

fn own_file<T: HasSchema>() -> Result<Option<(&'static str, FileDescriptorProto, Entry)>> {
    let definition = T::definition();
    let Source::Text(_, text) = definition.source else { return Ok(None) };
    let file = parse(without_bom(text))?;
    let entry = Messages::of(&file, definition.name).wanted(definition.name)?;
    Ok(Some((without_bom(text), file, entry)))
}

fn own<T: HasSchema>() -> Result<Option<OwnSchema>> {
    Ok(own_file::<T>()?.map(|(text, file, entry)| {
        let imports = file.dependency.into_iter().filter(|path| !BUILT_IN.iter().any(|it| path.starts_with(it)));
        OwnSchema { record: Some(entry.full_name), text: text.to_owned(), imports: imports.collect() }
    }))
}

/// Clients in Python and .NET register a compiled file, which some registries give back as it came.
fn writers_file(text: &str) -> Result<FileDescriptorProto> {
    // The indexes of such a client count the entry types of maps too.
    fn unmark_entries(messages: &mut [DescriptorProto]) {
        for message in messages {
            message.options = None;
            unmark_entries(&mut message.nested_type);
        }
    }

    let Ok(compiled) = BASE64_STANDARD.decode(text) else { return parse(text) };
    let mut file = FileDescriptorProto::decode(&*compiled)?;
    unmark_entries(&mut file.message_type);
    Ok(file)
}

fn prepare<T: HasSchema>(fetched: &FetchedSchema) -> Result<Writer> {
    let file = writers_file(&fetched.text)?;
    Ok(Writer {
        protobuf: Messages::of(&file, T::definition().name),
        #[cfg(feature = "avro")]
        avro: None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_indexes_of_a_compiled_file_count_the_entries_of_maps() {
        let text = r#"syntax = "proto3"; message Box { map<string, int32> m = 1; message Sale {} }"#;
        let compiled = BASE64_STANDARD.encode(parse(text).unwrap().encode_to_vec());
        for (schema, indexes) in [(text, [4_u8, 0, 0]), (compiled.as_str(), [4, 0, 2])] {
            Messages::of(&writers_file(schema).unwrap(), "Sale").check(&indexes, "Sale").unwrap();
        }
    }
}
