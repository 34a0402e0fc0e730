//! `#[emitter]`: a component that ends a stream.

use proc_macro2::TokenStream;
use quote::quote;

use super::parse::refuse_state;
use super::register::{Listing, Role};
use super::wire::this;
use super::{Component, RecordType, about};
use crate::bounds::Bounds;
use crate::field::{self, Owner};
use crate::item;
use crate::mistakes::Mistakes;
use crate::options::{Grammar, Options};
use crate::paths::Paths;

const EMITTER: Grammar = Grammar {
    attribute: "emitter",
    forms: &["input = (Key, Value)", "name = \"...\"", "version = \"...\"", "description = \"...\""],
};

pub(super) struct Emitter {
    input: RecordType,
    about: TokenStream,
}

pub(super) fn parse(options: TokenStream, item: &TokenStream, mistakes: &Mistakes) -> Option<Component<Emitter>> {
    let mut item = item::parse_struct(EMITTER.attribute, item, mistakes)?;
    let options = Options::parse(EMITTER, options, mistakes);
    let kind = Emitter {
        input: options.required("input", &item.ident).unwrap_or_else(RecordType::from),
        about: about::constants(&options, &item),
    };
    let fields = field::take(&mut item, Owner::Component, mistakes);
    refuse_state(&fields, "an emitter", "do that in a `#[processor]` before it", mistakes);
    let listing = Listing::parse(Role::Emitter, &options, &item, &fields);
    Some(Component { item, fields, kind, listing })
}

pub(super) fn wire(Component { item, kind, .. }: &Component<Emitter>, Paths { root, private }: &Paths) -> TokenStream {
    let Emitter { input: RecordType { key, value }, about } = kind;
    let this = this(&item.ident);

    let mut bounds = Bounds::of(&item.generics);
    let types = bounds.trait_impl(quote!(#root::EmitterTypes), &item.ident);
    bounds.require(quote!(Self), quote!(#root::Emitter<Key = #key, Value = #value>));
    let component = bounds.trait_impl(quote!(#root::Component<#key, #value>), &item.ident);
    quote! {
        #types {
            type Key = #key;
            type Value = #value;
            #about
        }

        #component {
            type Output = ();

            fn wire(input: #root::Stream<#key, #value>, name: &str, supplier: #root::Supplier<Self>) {
                #private::emitter::<#this>(input, name, supplier)
            }
        }
    }
}
