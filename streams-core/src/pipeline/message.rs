//! What travels in queues, and the way between that and a component's own types.

use std::any::TypeId;

use base64::prelude::*;
use serde::de::IgnoredAny;

use crate::codec::{Codec, Format, Java, Json, Message, Notation};
use crate::dsl::{Input, Stream};
use crate::error::Result;
use crate::record::{Record, TopicId};

use super::Site;

/// A queue: bodies, each with the key that its source gave it. A null body is empty.
pub type Messages = Stream<Option<Vec<u8>>, Vec<u8>>;

pub(super) const KEY: Format<Option<Vec<u8>>> = Format::nullable::<KeyBytes>();
pub(super) const BODY_IN: Format<Option<Vec<u8>>> = Format::nullable::<BodyIn>();
pub(super) const BODY_OUT: Format<Vec<u8>> = Format::of::<BodyOut>();

/// Bytes, which differ only in how `local` reads and prints them.
macro_rules! bytes {
    ($($codec:ident $notation:expr;)*) => {$(
        struct $codec;

        impl Codec<Vec<u8>> for $codec {
            const NAME: &'static str = <Java as Codec<Vec<u8>>>::NAME;
            const NOTATION: Notation = $notation;

            fn encode(value: &Vec<u8>, out: &mut Vec<u8>) -> Result<()> {
                Java::encode(value, out)
            }

            fn decode(bytes: &[u8]) -> Result<Vec<u8>> {
                Java::decode(bytes)
            }
        }
    )*};
}

bytes! {
    KeyBytes Notation::Text;
    BodyIn Notation::Json;
    BodyOut Notation::Converted { to_json: shown, from_json: |json| Ok(json.into()) };
}

/// JSON as it is, other text as a string, and anything else in Base64.
fn shown(body: &[u8]) -> Result<String> {
    let is_json = Json::read_with(body, std::marker::PhantomData::<IgnoredAny>).is_ok();
    Ok(match str::from_utf8(body) {
        Ok(json) if is_json => json.to_owned(),
        Ok(text) => serde_json::to_string(text)?,
        Err(_) => serde_json::to_string(&BASE64_STANDARD.encode(body))?,
    })
}

impl Site<'_> {
    /// The messages of a topic. An empty key is none, since an internal topic cannot hold a null one.
    pub(super) fn read(&self, topic: TopicId) -> Messages {
        let input = Input { graph: self.graph.clone(), topic, key: KEY, value: BODY_IN, time: Default::default() };
        input.stream().stateless("messages", |record, next, out| {
            next.push(record.map(|key, body| (key.filter(|key| !key.is_empty()), body.unwrap_or_default())), out)
        })
    }

    /// A queue has no subject, and no way to a writer's schema.
    pub(super) fn refuse_schemas<K: Message, V: Message>(&self) {
        if K::FORMAT.encoding.has_schema() || V::FORMAT.encoding.has_schema() {
            self.graph.edit().refuse(format!("`{}` uses the Schema Registry, which pipelines cannot", self.id));
        }
    }

    pub(super) fn decoded<K: Message, V: Message>(&self, messages: Messages) -> Stream<K, V> {
        self.refuse_schemas::<K, V>();
        let (id, ignores_key) = (self.id.to_owned(), TypeId::of::<K>() == TypeId::of::<()>());
        messages.stateless("decode", move |Record { key, value, timestamp, headers }, next, out| {
            let key = K::FORMAT.decode(key.as_deref().filter(|_| !ignores_key));
            let key = key.map_err(|error| error.context(format_args!("`{id}` cannot decode the key")))?;
            next.push(Record { key, value: decode_body(&value, &id)?, timestamp, headers }, out)
        })
    }

    pub(super) fn encoded<K: Message, V: Message>(&self, records: Stream<K, V>) -> Messages {
        self.refuse_schemas::<K, V>();
        let id = self.id.to_owned();
        records.stateless("encode", move |Record { key, value, timestamp, headers }, next, out| {
            let (mut key_bytes, mut body) = (Vec::new(), Vec::new());
            let has_key = V::FORMAT.encode(&value, &mut body).and(K::FORMAT.encode(&key, &mut key_bytes));
            let has_key =
                has_key.map_err(|error| error.context(format_args!("`{id}` cannot encode its result")))?.is_some();
            next.push(Record { key: has_key.then_some(key_bytes), value: body, timestamp, headers }, out)
        })
    }
}

/// An empty body is `None` to a type that has one.
pub(super) fn decode_body<V: Message>(body: &[u8], component: &str) -> Result<V> {
    let null = body.is_empty().then(|| V::FORMAT.decode(None).ok()).flatten();
    null.map_or_else(|| V::FORMAT.decode(Some(body)), Ok).map_err(|error| {
        error.context(format_args!("`{component}` cannot decode the message as {}", V::FORMAT.encoding.name))
    })
}
