//! `#[source]`: a component that feeds a topic.

use proc_macro2::TokenStream;
use quote::quote;

use super::parse::refuse_state;
use super::register::{Listing, Role};
use super::{Component, RecordType, about};
use crate::bounds::Bounds;
use crate::field::{self, Owner};
use crate::item;
use crate::mistakes::Mistakes;
use crate::options::{Grammar, Options};
use crate::paths::Paths;

const SOURCE: Grammar = Grammar {
    attribute: "source",
    forms: &["output = (Key, Value)", "name = \"...\"", "version = \"...\"", "description = \"...\""],
};

pub(super) struct Source {
    output: RecordType,
    about: TokenStream,
}

pub(super) fn parse(options: TokenStream, item: &TokenStream, mistakes: &Mistakes) -> Option<Component<Source>> {
    let mut item = item::parse_struct(SOURCE.attribute, item, mistakes)?;
    let options = Options::parse(SOURCE, options, mistakes);
    let kind = Source {
        output: options.required("output", &item.ident).unwrap_or_else(RecordType::from),
        about: about::constants(&options, &item),
    };
    let fields = field::take(&mut item, Owner::Component, mistakes);
    refuse_state(&fields, "a source", "do that in a `#[processor]` after it", mistakes);
    for field in fields.iter().filter(|field| matches!(field.source, field::Source::Global)) {
        mistakes.report(&field.ident, "a source runs outside the tasks; read the table in a `#[processor]` after it");
    }
    let listing = Listing::parse(Role::Source, &options, &item, &fields);
    Some(Component { item, fields, kind, listing })
}

pub(super) fn wire(Component { item, kind, .. }: &Component<Source>, Paths { root, .. }: &Paths) -> TokenStream {
    let Source { output: RecordType { key, value }, about } = kind;
    let types = Bounds::of(&item.generics).trait_impl(quote!(#root::SourceTypes), &item.ident);
    quote! {
        #types {
            type Key = #key;
            type Value = #value;
            #about
        }
    }
}
