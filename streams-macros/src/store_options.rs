//! The options that `#[state_store]` and a private `#[store]` share.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Expr, LitBool, Type};

use crate::bounds::Bounds;
use crate::mistakes::Mistakes;
use crate::options::Options;
use crate::paths::Paths;

pub const FORMS: &[&str] = &["in_memory", "ttl = secs(60)", "changelog = false", "key = Codec", "value = Codec"];

pub struct StoreOptions {
    in_memory: bool,
    ttl: Option<Expr>,
    changelog: Option<LitBool>,
    key: Option<Type>,
    value: Option<Type>,
}

impl StoreOptions {
    pub fn read(options: &Options, mistakes: &Mistakes) -> Self {
        let ttl = options.optional("ttl").map(|ttl| match ttl {
            Expr::Lit(literal) => mistakes.report(literal, "`ttl` is a `Duration`; write `ttl = secs(60)`").into(),
            duration => duration,
        });
        Self {
            in_memory: options.flag("in_memory"),
            ttl,
            changelog: options.optional("changelog"),
            key: options.optional("key"),
            value: options.optional("value"),
        }
    }

    /// What it takes for `store` to be a store with these options.
    pub fn require(&self, store: &Type, bounds: &mut Bounds, Paths { root, private }: &Paths) {
        bounds.require(store, quote!(#private::StoreKind));
        for (codec, part) in [(&self.key, quote!(Key)), (&self.value, quote!(Value))] {
            if let Some(codec) = codec {
                bounds.require(codec, quote!(#root::codec::Codec<<#store as #private::StoreKind>::#part>));
            }
        }
    }

    /// An expression of the run-time `StoreOptions`.
    pub fn emit(&self, served: Option<TokenStream>, Paths { root, private }: &Paths) -> TokenStream {
        // Never `nullable`: null in a changelog is a delete, so a stored `None` must have bytes.
        let format = |codec| quote!(#root::codec::Format::of::<#codec>());
        let given = [
            self.in_memory.then(|| quote!(in_memory: true)),
            self.ttl.as_ref().map(|ttl| quote!(ttl: ::core::option::Option::Some(#ttl))),
            self.changelog.as_ref().map(|changelog| quote!(changelog: #changelog)),
            self.key.as_ref().map(format).map(|format| quote!(key: #format)),
            self.value.as_ref().map(format).map(|format| quote!(value: #format)),
            served.map(|served| quote!(queryable: ::core::option::Option::Some(#served))),
        ];
        let others = given.iter().any(Option::is_none).then(|| quote!(..::core::default::Default::default()));
        let given = given.iter().flatten();
        quote!(#private::StoreOptions { #(#given,)* #others })
    }
}
