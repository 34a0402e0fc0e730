//! What a component says of itself: its `name`, `version` and `description`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::ext::IdentExt;
use syn::{Attribute, Expr, ExprLit, ItemStruct, Lit, LitStr};

use crate::options::Options;

/// The constants `NAME`, `VERSION` and `DESCRIPTION`.
pub(super) fn constants(options: &Options, item: &ItemStruct) -> TokenStream {
    let given = |option| options.optional::<LitStr>(option).map(|text| text.value());
    let name = given("name").unwrap_or_else(|| item.ident.unraw().to_string());
    let version = given("version").map_or_else(|| quote!(::core::env!("CARGO_PKG_VERSION")), |text| quote!(#text));
    let description = given("description").unwrap_or_else(|| first_paragraph(&item.attrs));
    quote! {
        const NAME: &'static str = #name;
        const VERSION: &'static str = #version;
        const DESCRIPTION: &'static str = #description;
    }
}

pub(super) fn first_paragraph(attributes: &[Attribute]) -> String {
    let comments = attributes.iter().filter(|attribute| attribute.path().is_ident("doc"));
    let lines = comments.filter_map(|comment| match &comment.meta.require_name_value().ok()?.value {
        Expr::Lit(ExprLit { lit: Lit::Str(line), .. }) => Some(line.value().trim().to_owned()),
        _ => None,
    });
    Vec::from_iter(lines.take_while(|line| !line.is_empty())).join(" ")
}
