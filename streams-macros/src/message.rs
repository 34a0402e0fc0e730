//! `#[message]`: serde's derives and a default codec.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use syn::punctuated::Punctuated;
use syn::{Attribute, DeriveInput, Item, Path, Token, parse_quote};

use crate::bounds::Bounds;
use crate::item;
use crate::mistakes::{Mistakes, one_of};
use crate::options::{Grammar, Options};
use crate::paths::Paths;

const GRAMMAR: Grammar = Grammar { attribute: "message", forms: &["json"] };

pub fn expand(options: TokenStream, item: TokenStream, mistakes: &Mistakes) -> TokenStream {
    let mut item: DeriveInput = match syn::parse2(item.clone()) {
        Ok(Item::Struct(item)) => item.into(),
        Ok(Item::Enum(item)) => item.into(),
        other => {
            item::misplaced(GRAMMAR.attribute, "a struct or an enum", other, mistakes);
            return item;
        }
    };
    let codec = codec(options, &item.ident, mistakes);
    let derives = serde_derives(&item.attrs, mistakes);
    let owned = item::check_owned(&item.generics, mistakes);

    let Paths { root, private } = Paths::find();
    let serde = quote!(#private::serde).to_string().replace(' ', "");
    // The derives come first and serde's attribute last, since an attribute must follow the derive that reads it.
    item.attrs.insert(0, parse_quote!(#[derive(#(#private::serde::#derives),*)]));
    item.attrs.push(parse_quote!(#[serde(crate = #serde)]));
    let mut bounds = Bounds::of(&item.generics);
    bounds.require(quote!(#root::codec::#codec), quote!(#root::codec::Codec<Self>));
    let header = bounds.trait_impl(quote!(#root::codec::Message), &item.ident);
    let message = owned.then(|| {
        quote! {
            #header {
                const FORMAT: #root::codec::Format<Self> = #root::codec::Format::of::<#root::codec::#codec>();
            }
        }
    });
    quote!(#item #message)
}

/// The name of the codec's type.
fn codec(options: TokenStream, item: &Ident, mistakes: &Mistakes) -> Ident {
    if options.is_empty() {
        let choices = one_of(GRAMMAR.forms.iter().map(|format| format!("#[message({format})]")));
        mistakes.report(item, format!("`#[message]` needs a format; write {choices}"));
    }
    // With one format, all that there is to do is to report anything else.
    Options::parse(GRAMMAR, options, mistakes);
    format_ident!("Json")
}

/// The derives to add. One that the user has written too is reported, and left out so that the two do not clash.
fn serde_derives(attributes: &[Attribute], mistakes: &Mistakes) -> Vec<Ident> {
    let mut derives = vec![format_ident!("Serialize"), format_ident!("Deserialize")];
    let written: Vec<Path> = attributes
        .iter()
        .filter(|attribute| attribute.path().is_ident("derive"))
        .filter_map(|attribute| attribute.parse_args_with(Punctuated::<Path, Token![,]>::parse_terminated).ok())
        .flatten()
        .collect();
    let mut repeated = Vec::new();
    derives.retain(|derive| {
        let same = written.iter().find(|path| path.segments.last().is_some_and(|last| last.ident == *derive));
        repeated.extend(same);
        same.is_none()
    });
    if !repeated.is_empty() {
        let message = "`#[message]` derives `Serialize` and `Deserialize` itself; remove them from this list";
        mistakes.report(quote!(#(#repeated)*), message);
    }
    derives
}
