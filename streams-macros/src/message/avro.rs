//! The serde attributes without which Avro's types would not fit Rust's.

use quote::ToTokens;
use syn::{Data, DeriveInput, Field, Fields, parse_quote};

use super::serde_names::Serde;

/// For a field of bytes, whether it is optional.
pub fn byte_field(field: &Field) -> Option<bool> {
    match &*field.ty.to_token_stream().to_string().replace(' ', "") {
        _ if !Serde::of(&field.attrs).is_plain() => None,
        "Vec<u8>" => Some(false),
        "Option<Vec<u8>>" => Some(true),
        _ => None,
    }
}

/// `private` is the path of the hidden module.
pub fn adapt(item: &mut DeriveInput, private: &str) {
    let (container, bytes) = (Serde::of(&item.attrs), format!("{private}::serde_bytes"));
    let fields: Vec<&mut Field> = match &mut item.data {
        Data::Struct(data) => {
            let is_newtype = matches!(&data.fields, Fields::Unnamed(fields) if fields.unnamed.len() == 1);
            if is_newtype && container.is_plain() && !container.has("transparent") {
                item.attrs.push(parse_quote!(#[serde(transparent)]));
            }
            data.fields.iter_mut().collect()
        }
        Data::Enum(data) => data.variants.iter_mut().flat_map(|variant| &mut variant.fields).collect(),
        Data::Union(_) => Vec::new(),
    };
    for field in fields {
        let Some(is_optional) = byte_field(field) else { continue };
        // `with` stops a missing `Option` from being `None`.
        if is_optional && field.ident.is_some() && !container.has("default") && !Serde::of(&field.attrs).has("default")
        {
            field.attrs.push(parse_quote!(#[serde(default)]));
        }
        field.attrs.push(parse_quote!(#[serde(with = #bytes)]));
    }
}
