//! The glue from which a schema is derived: an item's fields, by the names that serde gives them.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Data, DataEnum, DeriveInput, ExprPath, Field, Fields, Type};

use super::GIVE_SCHEMA;
use super::avro::byte_field;
use super::serde_names::Serde;
use crate::mistakes::Mistakes;

pub struct Outliner<'a> {
    pub private: &'a TokenStream,
    pub mistakes: &'a Mistakes,
    /// Whether a `Vec<u8>` is written as bytes, and not as a list.
    pub has_bytes: bool,
}

impl Outliner<'_> {
    /// An expression for the item's `Outline`.
    pub fn outline(&self, item: &DeriveInput, name: &str) -> TokenStream {
        let (private, serde) = (self.private, Serde::of(&item.attrs));
        serde.refuse_opaque(self.mistakes);
        let named = quote!(#private::Named { name: #name, path: ::core::any::type_name::<Self>() });
        match &item.data {
            Data::Struct(data) => {
                let kept = Vec::from_iter(data.fields.iter().filter(|field| !Serde::of(&field.attrs).has("skip")));
                match kept[..] {
                    [only] if only.ident.is_none() || serde.has("transparent") => self.of_field(only),
                    _ if matches!(data.fields, Fields::Named(_)) => {
                        let fields = kept.iter().map(|field| self.field(field, &serde));
                        quote!(#private::Outline::Record(#named, || ::std::vec![#(#fields),*]))
                    }
                    _ => self.refuse(item, "a schema's fields have names; name them"),
                }
            }
            Data::Enum(data) => self.of_enum(item, data, &serde, &named),
            Data::Union(_) => unreachable!("a message is a struct or an enum"),
        }
    }

    fn of_enum(&self, item: &DeriveInput, data: &DataEnum, container: &Serde, named: &TokenStream) -> TokenStream {
        let (private, mut symbols, mut branches, mut other) = (self.private, Vec::new(), Vec::new(), None);
        for variant in &data.variants {
            let serde = Serde::of(&variant.attrs);
            serde.refuse_opaque(self.mistakes);
            let name = serde.name(&variant.ident, container, true);
            match &variant.fields {
                _ if serde.has("skip") => {}
                Fields::Unit => {
                    other = other.or(serde.has("other").then(|| name.clone()));
                    symbols.push(name);
                }
                Fields::Unnamed(fields) if fields.unnamed.len() == 1 => {
                    let outline = self.of_field(&fields.unnamed[0]);
                    branches.push(quote!((#name, #outline)));
                }
                _ => return self.refuse(item, "a variant can hold one value; make a struct of its fields"),
            }
        }
        let other = other.map_or(quote!(None), |name| quote!(Some(#name)));
        match (symbols.is_empty(), branches.is_empty()) {
            (_, true) => quote!(#private::Outline::Enum(#named, &[#(#symbols),*], ::core::option::Option::#other)),
            (true, _) => quote!(#private::Outline::Union(#named, || ::std::vec![#(#branches),*])),
            _ => self.refuse(item, "either all variants hold a value or none does; make them alike"),
        }
    }

    fn field(&self, field: &Field, container: &Serde) -> TokenStream {
        let (private, serde, ty) = (self.private, Serde::of(&field.attrs), &field.ty);
        let ident = field.ident.as_ref().expect("the struct's fields have names");
        let (name, outline) = (serde.name(ident, container, false), self.of_field(field));
        let value = default_of(&serde, quote!(#ty));
        let value = value.or_else(|| default_of(container, quote!(Self)).map(|whole| quote!(#whole.#ident)));
        let default = value.map_or(quote!(::core::option::Option::None), |it| quote!(#private::default_value(&#it)));
        quote!(#private::Field { name: #name, outline: #outline, default: #default })
    }

    fn of_field(&self, field: &Field) -> TokenStream {
        let (private, ty): (_, &Type) = (self.private, &field.ty);
        Serde::of(&field.attrs).refuse_opaque(self.mistakes);
        match byte_field(field).filter(|_| self.has_bytes) {
            Some(false) => quote!(#private::Outline::Bytes),
            Some(true) => quote!(#private::Outline::Optional(::std::boxed::Box::new(#private::Outline::Bytes))),
            None => quote_spanned!(ty.span()=> <#ty as #private::Outlined>::outline()),
        }
    }

    fn refuse(&self, item: &DeriveInput, problem: &str) -> TokenStream {
        self.mistakes.report(&item.ident, format!("{problem}, or {GIVE_SCHEMA}"));
        quote!(::core::unreachable!())
    }
}

/// The value that `#[serde(default)]` or `#[serde(default = "function")]` gives.
fn default_of(serde: &Serde, ty: TokenStream) -> Option<TokenStream> {
    match serde.text("default") {
        Some(function) => function.parse::<ExprPath>().ok().map(|function| quote!(#function())),
        None => serde.has("default").then(|| quote!(<#ty as ::core::default::Default>::default())),
    }
}
