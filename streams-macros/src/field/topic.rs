//! `#[topic]`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::parse::ParseStream;
use syn::{Attribute, Expr, GenericArgument, Generics, LitStr, PathArguments, Token, Type};

use crate::bounds::Bounds;
use crate::item::ungrouped;
use crate::mistakes::{Hole, Mistakes};
use crate::names;
use crate::options::{Grammar, Options};
use crate::paths::Paths;

const GRAMMAR: Grammar =
    Grammar { attribute: "topic", forms: &["key = Codec", "value = Codec", "timestamp = Value::time"] };

pub struct Topic {
    pub name: String,
    pub key: Part,
    pub value: Part,
    /// Finds a value's time.
    pub timestamp: Option<Expr>,
}

/// A topic's key or value.
pub struct Part {
    pub ty: Type,
    /// Without one, the type brings its own.
    pub codec: Option<Type>,
}

impl Topic {
    pub(super) fn parse(
        attribute: &Attribute,
        ty: &Type,
        generics: &Generics,
        mistakes: &Mistakes,
    ) -> Result<Self, Hole> {
        let arguments = attribute.parse_args_with(name_and_options).map_err(|_| {
            mistakes.report(attribute, "`#[topic]` starts with the topic's name; write `#[topic(\"my-topic\")]`")
        });
        let types = key_and_value(ty).ok_or_else(|| {
            mistakes.report(ty, "this is not a topic; write `Input<Key, Value>` or `Output<Key, Value>`")
        });
        let (name, options) = arguments?;
        let is_output = applied(ty).is_some_and(|(name, _)| name == "Output");
        if is_output {
            names::check_topic(&name, mistakes)
        } else {
            names::check_input(&name, mistakes)
        }
        let options = Options::parse(GRAMMAR, options, mistakes);
        let [key, value] = types?;
        let part = |option, ty: &Type| {
            let codec = options.optional(option);
            if codec.is_some() && is_opaque(ty, generics) {
                let message = format!(
                    "a named codec must know whether this is an `Option`, to write null for `None`; \
                     remove `{option} =`, so that the type brings its own codec"
                );
                mistakes.report(ty, message);
            }
            Part { ty: ty.clone(), codec }
        };
        let mut timestamp = options.optional::<Expr>("timestamp");
        if let Some(misplaced) = timestamp.take_if(|_| is_output) {
            mistakes.report(misplaced, "only an `Input` takes `timestamp`; call `map_timestamp` on the stream instead");
        }
        Ok(Self { timestamp, name: name.value(), key: part("key", key), value: part("value", value) })
    }

    pub(super) fn require(&self, bounds: &mut Bounds, Paths { root, .. }: &Paths) {
        for Part { ty, codec } in [&self.key, &self.value] {
            match codec {
                None => bounds.require(ty, quote!(#root::codec::Message)),
                Some(codec) => {
                    let encoded = inside_option(ty);
                    bounds.require(codec, quote!(#root::codec::Codec<#encoded>));
                }
            }
        }
    }
}

fn name_and_options(input: ParseStream) -> syn::Result<(LitStr, TokenStream)> {
    let name = input.parse()?;
    if !input.is_empty() {
        input.parse::<Token![,]>()?;
    }
    Ok((name, input.parse()?))
}

/// The last name of a path, and its type arguments.
fn applied(ty: &Type) -> Option<(&syn::Ident, Vec<&Type>)> {
    let Type::Path(path) = ungrouped(ty) else { return None };
    let last = path.path.segments.last()?;
    let PathArguments::AngleBracketed(list) = &last.arguments else { return None };
    let types = list.args.iter().filter_map(|argument| match argument {
        GenericArgument::Type(ty) => Some(ty),
        _ => None,
    });
    Some((&last.ident, types.collect()))
}

fn key_and_value(ty: &Type) -> Option<[&Type; 2]> {
    applied(ty).filter(|(name, _)| *name == "Input" || *name == "Output")?.1.try_into().ok()
}

/// Only a bound depends on this guess. The compiler chooses how null is written, and it sees through aliases.
fn inside_option(ty: &Type) -> &Type {
    match applied(ty) {
        Some((name, arguments)) if name == "Option" && arguments.len() == 1 => arguments[0],
        _ => ty,
    }
}

/// Whether it is `T`, `T::Item` or `<T as Trait>::Item`, which each use of the struct chooses anew.
fn is_opaque(ty: &Type, generics: &Generics) -> bool {
    let Type::Path(path) = ungrouped(ty) else { return false };
    match (&path.qself, path.path.segments.first()) {
        (Some(qualified), _) => is_opaque(&qualified.ty, generics),
        (None, first) => {
            generics.type_params().any(|parameter| first.is_some_and(|first| first.ident == parameter.ident))
        }
    }
}
