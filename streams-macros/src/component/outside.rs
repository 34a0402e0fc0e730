//! `#[emitter]` and `#[source]`: the components that end a stream outside Kafka, or feed a topic from there.

use proc_macro2::TokenStream;
use quote::quote;

use super::parse::refuse_state;
use super::register::{Listing, Role};
use super::wire::this;
use super::{Component, RecordType, about};
use crate::bounds::Bounds;
use crate::field::{self, Owner, Source};
use crate::item;
use crate::mistakes::Mistakes;
use crate::options::{Grammar, Options};
use crate::paths::Paths;

pub(super) struct Outside {
    record: RecordType,
    about: TokenStream,
}

pub(super) fn parse_emitter(
    options: TokenStream,
    item: &TokenStream,
    mistakes: &Mistakes,
) -> Option<Component<Outside>> {
    let emitter = parse("emitter", "input", Role::Emitter, options, item, mistakes)?;
    refuse_state(&emitter.fields, "an emitter", "do that in a `#[processor]` before it", mistakes);
    Some(emitter)
}

pub(super) fn parse_source(
    options: TokenStream,
    item: &TokenStream,
    mistakes: &Mistakes,
) -> Option<Component<Outside>> {
    let source = parse("source", "output", Role::Source, options, item, mistakes)?;
    refuse_state(&source.fields, "a source", "do that in a `#[processor]` after it", mistakes);
    for field in source.fields.iter().filter(|field| matches!(field.source, Source::Global)) {
        mistakes.report(&field.ident, "a source runs outside the tasks; read the table in a `#[processor]` after it");
    }
    Some(source)
}

/// `side` is the option that gives the record's type.
fn parse(
    attribute: &str,
    side: &str,
    role: Role,
    options: TokenStream,
    item: &TokenStream,
    mistakes: &Mistakes,
) -> Option<Component<Outside>> {
    let mut item = item::parse_struct(attribute, item, mistakes)?;
    let record = format!("{side} = (Key, Value)");
    let forms = [record.as_str(), "name = \"...\"", "version = \"...\"", "description = \"...\""];
    let options = Options::parse(Grammar { attribute, forms: &forms }, options, mistakes);
    let kind = Outside {
        record: options.required(side, &item.ident).unwrap_or_else(RecordType::from),
        about: about::constants(&options, &item),
    };
    let fields = field::take(&mut item, Owner::Component, mistakes);
    let listing = Listing::parse(role, &options, &item, &fields);
    Some(Component { item, fields, kind, listing })
}

pub(super) fn wire_source(source: &Component<Outside>, paths: &Paths) -> TokenStream {
    types(source, quote!(SourceTypes), paths)
}

pub(super) fn wire_emitter(emitter: &Component<Outside>, paths: &Paths) -> TokenStream {
    let (Paths { root, private }, RecordType { key, value }, item) = (paths, &emitter.kind.record, &emitter.item);
    let (types, this) = (types(emitter, quote!(EmitterTypes), paths), this(&item.ident));

    let mut bounds = Bounds::of(&item.generics);
    bounds.require(quote!(Self), quote!(#root::Emitter<Key = #key, Value = #value>));
    let component = bounds.trait_impl(quote!(#root::Component<#key, #value>), &item.ident);
    quote! {
        #types

        #component {
            type Output = ();

            fn wire(input: #root::Stream<#key, #value>, name: &str, supplier: #root::Supplier<Self>) {
                #private::emitter::<#this>(input, name, supplier)
            }
        }
    }
}

fn types(Component { item, kind, .. }: &Component<Outside>, implemented: TokenStream, paths: &Paths) -> TokenStream {
    let (Paths { root, private }, Outside { record: RecordType { key, value }, about }) = (paths, kind);
    let bounds = Bounds::of(&item.generics);
    let described = bounds.trait_impl(quote!(#private::Described), &item.ident);
    let types = bounds.trait_impl(quote!(#root::#implemented), &item.ident);
    quote! {
        #described { #about }

        #types {
            type Key = #key;
            type Value = #value;
        }
    }
}
