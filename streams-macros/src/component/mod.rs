//! `#[processor]`, `#[value_mapper]`, `#[emitter]` and `#[source]`: structs that have a `supplier`.

mod about;
mod calls;
mod outside;
mod parse;
mod register;
mod supplier;
mod wire;

use proc_macro2::TokenStream;
use quote::quote;
use syn::{ItemStruct, Type};

use self::calls::Calls;
use self::register::Listing;
use crate::field::Field;
use crate::mistakes::Mistakes;
use crate::paths::Paths;

struct Component<Kind> {
    item: ItemStruct,
    fields: Vec<Field>,
    kind: Kind,
    listing: Option<Listing>,
}

struct Processor {
    input: RecordType,
    output: RecordType,
    keeps_key: bool,
    timer: Option<Type>,
    watermark: bool,
    /// Only an async one has them.
    calls: Option<Calls>,
}

struct ValueMapper {
    input: Type,
    output: Type,
}

/// `(Key, Value)`
struct RecordType {
    key: Type,
    value: Type,
}

pub fn processor(options: TokenStream, item: TokenStream, mistakes: &Mistakes) -> TokenStream {
    parse::processor(options, &item, mistakes).map_or(item, |processor| emit(&processor, wire::processor))
}

pub fn value_mapper(options: TokenStream, item: TokenStream, mistakes: &Mistakes) -> TokenStream {
    parse::value_mapper(options, &item, mistakes).map_or(item, |mapper| emit(&mapper, wire::value_mapper))
}

pub fn emitter(options: TokenStream, item: TokenStream, mistakes: &Mistakes) -> TokenStream {
    outside::parse_emitter(options, &item, mistakes).map_or(item, |parsed| emit(&parsed, outside::wire_emitter))
}

pub fn source(options: TokenStream, item: TokenStream, mistakes: &Mistakes) -> TokenStream {
    outside::parse_source(options, &item, mistakes).map_or(item, |parsed| emit(&parsed, outside::wire_source))
}

fn emit<Kind>(component: &Component<Kind>, wire: fn(&Component<Kind>, &Paths) -> TokenStream) -> TokenStream {
    let (Component { item, fields, .. }, paths) = (component, Paths::find());
    let (supplier, wiring) = (supplier::emit(item, fields, &paths), wire(component, &paths));
    let registration = component.listing.as_ref().map(|listing| listing.emit(item, fields, &paths));
    quote!(#item #supplier #wiring #registration)
}
