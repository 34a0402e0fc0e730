//! The attribute macros of `streams-core`. Depend on that crate, which re-exports them.
//!
//! Each macro reads its item into a model, noting every mistake, and then emits the item and its glue. It never
//! touches a function body, and the glue only calls `streams_core::__private`.

#![warn(missing_docs)]

mod bounds;
mod component;
mod field;
mod item;
mod message;
mod mistakes;
mod names;
mod options;
mod paths;
mod state_store;
mod store_options;
#[cfg(test)]
mod tests;
mod topology;

use proc_macro::TokenStream;

/// Derives serde for a struct or an enum, and gives it a default codec, so that a `#[topic]` can carry it.
///
/// `#[serde(...)]` attributes work as usual, without a dependency on serde.
///
/// | Option | Means |
/// |---|---|
/// | `json` | plain JSON |
/// | `connect` | Kafka Connect's JSON; with `envelope` it is written with its schema |
/// | `avro`, `json_schema` | Confluent's framing, with a schema derived from the fields |
/// | `protobuf` | Confluent's framing. It derives prost's traits too, so fields take `#[prost(...)]` |
/// | `name = "com.shop.Order"` | the full name of the record or the message |
/// | `schema = include_str!("FILE")` | the schema to register, in place of a derived one |
#[proc_macro_attribute]
pub fn message(options: TokenStream, item: TokenStream) -> TokenStream {
    mistakes::expand(message::expand, options.into(), item.into()).into()
}

/// Declares a struct that maps values and keeps keys, and generates its `supplier`. Implement `ValueMapper` for it.
///
/// It takes `input = Type` and `output = Type`. Its fields are those of a [`macro@processor`], except `#[store]`
/// and `#[output]`.
#[proc_macro_attribute]
pub fn value_mapper(options: TokenStream, item: TokenStream) -> TokenStream {
    mistakes::expand(component::value_mapper, options.into(), item.into()).into()
}

/// Declares a struct that takes records and forwards any number, and generates its `supplier`. Implement
/// `Processor` for it.
///
/// It takes `input = (Key, Value)` and `output = (Key, Value)`. With `keeps_key` it promises to forward only the key
/// that it was given, which spares a repartition before state downstream.
///
/// With `concurrency = N`, implement `AsyncProcessor` instead. That takes `timeout = duration` and `retries = N`, keeps
/// the key, and has no stores, outputs or timers.
///
/// `name = "..."` and `version = "..."` register it for pipelines, with an optional `description = "..."`. With
/// `delayed` too, a pipeline gives it each batch as one record of `((), Vec<Value>)`.
///
/// | Field | Filled with |
/// |---|---|
/// | `#[store]` | the task's part of a [`macro@state_store`], or a private store, which takes the same options except `name` |
/// | `#[param]` | an argument of `supplier`, cloned for each task |
/// | `#[output]` | an argument of `supplier`: a topic for `Context::send` |
/// | `#[global]` | a `GlobalStore` of the `GlobalTable` that is an argument of `supplier` |
/// | `#[setting]` | the setting `<apply name>.<field>`; takes `name = "..."` and `default = ...` |
/// | `#[metric]` | the counter `<apply name>.<field>` |
/// | `#[init(expression)]` | the expression, which can use `?` and the fields above it |
/// | no attribute | `Default::default()` |
#[proc_macro_attribute]
pub fn processor(options: TokenStream, item: TokenStream) -> TokenStream {
    mistakes::expand(component::processor, options.into(), item.into()).into()
}

/// Declares a struct that writes records to something outside Kafka, and generates its `supplier`. Implement
/// `Emitter` for it.
///
/// It takes `input = (Key, Value)`. Its `name`, `version` and `description` are, unless given, the struct's name, the
/// package's version and the first paragraph of the struct's documentation. Its fields are those of a
/// [`macro@processor`], except `#[store]` and `#[output]`.
#[proc_macro_attribute]
pub fn emitter(options: TokenStream, item: TokenStream) -> TokenStream {
    mistakes::expand(component::emitter, options.into(), item.into()).into()
}

/// Declares a struct that reads records from something outside Kafka, and generates its `supplier`, for
/// `Input::fed_by`. Implement `Source` for it.
///
/// It takes `output = (Key, Value)`, and otherwise the options and fields of an [`macro@emitter`]. Either is registered
/// for pipelines if it has both `name` and `version`, and neither type parameters nor a `#[param]`.
#[proc_macro_attribute]
pub fn source(options: TokenStream, item: TokenStream) -> TokenStream {
    mistakes::expand(component::source, options.into(), item.into()).into()
}

/// Names a store, which all components with a `#[store]` field of this type share. The struct wraps one store, and
/// dereferences to it.
///
/// | Option | Meaning |
/// |---|---|
/// | `name = "..."` | names its changelog and its local folder; required |
/// | `in_memory` | keeps it in memory, not in RocksDB |
/// | `ttl = duration` | entries expire this long after they are written |
/// | `queryable` | serves it as JSON over HTTP |
/// | `changelog = false` | keeps no copy in Kafka |
/// | `key = Codec`, `value = Codec` | replace the default encodings |
#[proc_macro_attribute]
pub fn state_store(options: TokenStream, item: TokenStream) -> TokenStream {
    mistakes::expand(state_store::expand, options.into(), item.into()).into()
}

/// Declares an application's topics and settings. Implement `Topology` for the struct.
///
/// It takes `application_id = "..."`. Each `Input` or `Output` field has `#[topic("name")]`, which may add
/// `key = Codec` and `value = Codec`, and gets a constant for tests: `App::ORDERS` for `orders`. Other fields have
/// `#[setting]`, `#[metric]`, `#[init]` or no attribute, as in a [`macro@processor`], and their names get no prefix.
#[proc_macro_attribute]
pub fn topology(options: TokenStream, item: TokenStream) -> TokenStream {
    mistakes::expand(topology::expand, options.into(), item.into()).into()
}
