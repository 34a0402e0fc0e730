//! Saying which of a Kafka Streams application's stores become which of ours.

use std::sync::Arc;

use super::GraphRef;
use super::wiring::{StateStore, StoreKind, StoreOf};
use crate::codec::{Data, Format, Key, Message, partitioning_bytes};
use crate::error::Result;
use crate::registry::{Reading, Registry};
use crate::store::{KeyValueStore, Session, SessionStore, WindowStore};
use crate::time::Timestamp;
use crate::topology::{Bequest, Convert, Converted, Span};

/// What becomes of each store when an application takes over from Kafka Streams.
///
/// It matters only to the first start after Kafka Streams has stopped. That start is refused if a store of either
/// application is not accounted for.
///
/// ```
/// use streams_core::JavaState;
/// use streams_core::prelude::*;
///
/// #[state_store(name = "visits")]
/// struct Visits(WindowStore<String, i64>);
///
/// #[topology(application_id = "visits")]
/// struct App {
///     #[topic("clicks")]
///     clicks: Input<String, String>,
///     #[topic("hourly")]
///     hourly: Output<Windowed<String>, i64>,
/// }
///
/// impl Topology for App {
///     fn build(self) -> Result<()> {
///         let hours = Windows::tumbling(secs(3600)).grace(secs(60));
///         self.clicks.stream().group_by_key().windowed_by(hours).count(Visits::store()).on_close().to(self.hourly);
///         Ok(())
///     }
///
///     fn take_over(java: &mut JavaState) {
///         java.inherit(Visits::store(), "KSTREAM-AGGREGATE-STATE-STORE-0000000001");
///         java.leave_behind("KTABLE-SUPPRESS-STATE-STORE-0000000004");
///     }
/// }
/// ```
pub struct JavaState(pub(crate) GraphRef);

type PlainKey<S> = <<S as StateStore>::Inner as Inheritable>::PlainKey;
type Value<S> = <<S as StateStore>::Inner as StoreKind>::Value;

impl JavaState {
    /// Fills a key-value, window or session store from the one that Java called `java_store`, whose keys and values
    /// have the bytes that these types have in a topic.
    pub fn inherit<S>(&mut self, store: StoreOf<S>, java_store: &str)
    where
        S: StateStore<Inner: Inheritable<PlainKey: Message, Value: Message>>,
    {
        self.inherit_with(store, java_store, Message::FORMAT, Message::FORMAT);
    }

    /// Like [`inherit`](Self::inherit), with the codecs that match Java's serdes, such as `Format::of::<Json>()`.
    pub fn inherit_with<S: StateStore<Inner: Inheritable>>(
        &mut self,
        _store: StoreOf<S>,
        java_store: &str,
        key: Format<PlainKey<S>>,
        value: Format<Value<S>>,
    ) {
        let (mut graph, ours, name) = (self.0.edit(), S::options(), S::NAME);
        let store = match graph.shape.store_named(name) {
            Ok(store) => store,
            Err(error) => return graph.refuse(format!("`take_over` cannot work: {error}")),
        };
        let has_javas_codecs =
            (key.encoding.name, value.encoding.name) == (ours.key.encoding.name, ours.value.encoding.name);
        match graph.shape.store(store).changelog.clone() {
            None => graph.refuse(format!("the store `{name}` cannot inherit state without a changelog")),
            Some(log) if *log == graph.internal_topic(java_store, "changelog") && !has_javas_codecs => {
                graph.refuse(format!(
                    "the store `{name}` has Java's name, and so its changelog, but other codecs. Give it Java's, as \
                     with `key = Java, value = Java`; or give it another name, and the state is copied"
                ));
            }
            Some(_) => {}
        }
        graph.legacy.has_schemas |= key.encoding.has_schema() || value.encoding.has_schema();
        let convert = converter::<S::Inner, _>((key, value), Some, (ours.key, ours.value));
        if graph.legacy.declared.insert(store, Bequest { java_store: java_store.to_owned(), convert }).is_some() {
            graph.refuse(format!("the store `{name}` can inherit only one of Java's"));
        }
    }

    /// Does without one of Java's stores. Its changelog stays as it is.
    pub fn leave_behind(&mut self, java_store: &str) {
        self.0.edit().legacy.left_behind.insert(java_store.to_owned());
    }

    /// Lets a store, or all the stores of the operator with this name, begin with nothing at Java's offsets.
    pub fn start_empty(&mut self, name: &str) {
        self.0.edit().legacy.starting_empty.insert(name.to_owned());
    }
}

/// A kind of store that Kafka Streams has too.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot inherit from Kafka Streams",
    label = "only a `KeyValueStore`, a `WindowStore` or a `SessionStore` can"
)]
pub trait Inheritable: StoreKind {
    /// The key without its window.
    type PlainKey: Key;

    /// Reads the key of one of Java's changelog records. `plain` reads what comes before the window.
    fn read_key(bytes: &[u8], plain: impl FnOnce(&[u8]) -> Result<Self::PlainKey>)
    -> Result<(Self::Key, Option<Span>)>;
}

impl<K: Key, V: Data> Inheritable for KeyValueStore<K, V> {
    type PlainKey = K;

    fn read_key(bytes: &[u8], plain: impl FnOnce(&[u8]) -> Result<K>) -> Result<(K, Option<Span>)> {
        Ok((plain(bytes)?, None))
    }
}

impl<K: Key, V: Data> Inheritable for WindowStore<K, V> {
    type PlainKey = K;

    fn read_key(bytes: &[u8], plain: impl FnOnce(&[u8]) -> Result<K>) -> Result<(Self::Key, Option<Span>)> {
        let Some((bytes, [0, 0, 0, 0])) = bytes.split_last_chunk() else {
            return Err("its key is not a window's, or Java's store retains duplicates".into());
        };
        let (bytes, start) = split_time(bytes)?;
        Ok(((plain(bytes)?, start), Some(Span { start, end: None })))
    }
}

impl<K: Key, V: Data> Inheritable for SessionStore<K, V> {
    type PlainKey = K;

    fn read_key(bytes: &[u8], plain: impl FnOnce(&[u8]) -> Result<K>) -> Result<(Self::Key, Option<Span>)> {
        let (bytes, start) = split_time(bytes)?;
        let (bytes, end) = split_time(bytes)?;
        if end < start {
            return Err("its key is not a session's".into());
        }
        Ok(((plain(bytes)?, Session { end, start }), Some(Span { start, end: Some(end) })))
    }
}

fn split_time(bytes: &[u8]) -> Result<(&[u8], Timestamp)> {
    // Eight bytes of text make a larger number, and a real time is far smaller.
    const TIMES: std::ops::Range<i64> = 0..1 << 56;
    let split = bytes.split_last_chunk().map(|(rest, time)| (rest, Timestamp(i64::from_be_bytes(*time))));
    Ok(split.filter(|(_, time)| TIMES.contains(&time.0)).ok_or("its key does not end in a window")?)
}

/// `row` takes a store's value from what Java wrote.
pub(crate) fn converter<S: Inheritable, V: 'static>(
    (java_key, java_value): (Format<S::PlainKey>, Format<V>),
    row: fn(V) -> Option<S::Value>,
    (our_key, our_value): (Format<S::Key>, Format<S::Value>),
) -> Convert {
    Arc::new(move |settings| {
        let has_schemas = java_key.encoding.has_schema() || java_value.encoding.has_schema();
        let registry = has_schemas.then(|| Registry::connect(settings).map(Arc::new)).transpose()?;
        let (mut java_key, mut java_value) =
            (Reading::new(java_key, registry.as_ref()), Reading::new(java_value, registry.as_ref()));
        Ok(Box::new(move |key, value| {
            let (mut placing, mut buffer) = (Vec::new(), Vec::new());
            let mut is_respelled = false;
            let (key, span) = S::read_key(key, |bytes| {
                let plain = java_key.decode(Some(bytes), "key")?;
                partitioning_bytes(&plain, &mut placing)?;
                is_respelled = bytes != placing.as_slice();
                Ok(plain)
            })?;
            let key = our_key.encode(&key, &mut buffer)?.unwrap_or_default().to_vec();
            let value = value.map(|bytes| java_value.decode(Some(bytes), "value")).transpose()?;
            let value = match value.and_then(row) {
                Some(value) => our_value.encode(&value, &mut buffer)?.map(<[u8]>::to_vec),
                None => None,
            };
            Ok(Converted { key, value, placing, span, is_respelled })
        }))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dsl::wiring::StoreOptions;
    use crate::topology::Converter;

    fn from_text<S: Inheritable<PlainKey = String, Value = i64>>() -> Converter {
        let ours = StoreOptions::default();
        converter::<S, _>((Message::FORMAT, Message::FORMAT), Some, (ours.key, ours.value))(&Default::default())
            .unwrap()
    }

    #[test]
    fn each_kind_of_store_refuses_the_keys_of_the_others() {
        let (start, end) = (1_700_000_000_000_i64.to_be_bytes(), 1_700_000_005_000_i64.to_be_bytes());
        let keys = [
            b"a rather long key".to_vec(),
            [&b"key"[..], &start, &[0; 4]].concat(),
            [&b"key"[..], &end, &start].concat(),
        ];
        let mut kinds =
            [from_text::<KeyValueStore<_, _>>(), from_text::<WindowStore<_, _>>(), from_text::<SessionStore<_, _>>()];
        for (kind, convert) in kinds.iter_mut().enumerate() {
            let read = keys.each_ref().map(|key| convert(key, Some(&7_i64.to_be_bytes())).is_ok());
            assert_eq!(read, [0, 1, 2].map(|index| index == kind));
        }
    }

    #[test]
    fn a_key_that_only_begins_with_our_bytes_is_respelled() {
        struct Padded;

        impl crate::codec::Codec<String> for Padded {
            const NAME: &'static str = "padded";

            fn encode(value: &String, out: &mut Vec<u8>) -> Result<()> {
                out.extend_from_slice(value.as_bytes());
                Ok(())
            }

            fn decode(bytes: &[u8]) -> Result<String> {
                Ok(str::from_utf8(bytes)?.trim_end().to_owned())
            }
        }

        let ours = StoreOptions::<String, i64>::default();
        let java = (Format::<String>::of::<Padded>(), <i64 as Message>::FORMAT);
        let connect = converter::<KeyValueStore<String, i64>, i64>(java, Some, (ours.key, ours.value));
        let mut convert = connect(&Default::default()).unwrap();
        assert!(!convert(b"ann", None).unwrap().is_respelled);
        assert!(convert(b"ann ", None).unwrap().is_respelled);
    }

    #[test]
    fn arbitrary_keys_are_read_or_refused() {
        let (mut random, mut kinds) =
            (fastrand::Rng::with_seed(1), [from_text::<WindowStore<_, _>>(), from_text::<SessionStore<_, _>>()]);
        for _ in 0..20_000 {
            let key: Vec<_> = (0..random.usize(..24)).map(|_| random.u8(..) * u8::from(random.u8(..4) == 0)).collect();
            for converted in kinds.iter_mut().filter_map(|convert| convert(&key, None).ok()) {
                assert!(key.starts_with(&converted.placing) && converted.span.unwrap().start >= Timestamp(0));
            }
        }
    }
}
