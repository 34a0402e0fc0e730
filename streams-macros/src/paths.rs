//! How glue names things, whatever the user has imported, shadowed or renamed.

use proc_macro_crate::{FoundCrate, crate_name};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote};

pub struct Paths {
    /// `streams_core`, by the name that the user's manifest gives it.
    pub root: TokenStream,
    /// Its hidden module.
    pub private: TokenStream,
}

impl Paths {
    pub fn find() -> Self {
        let name = match crate_name("streams-core") {
            Ok(FoundCrate::Name(name)) => format_ident!("{name}"),
            // The crate knows itself by this name too, and so does a build without Cargo.
            Ok(FoundCrate::Itself) | Err(_) => format_ident!("streams_core"),
        };
        Self { root: quote!(::#name), private: quote!(::#name::__private) }
    }
}

/// A variable of the glue's own, which a field of the same name does not disturb.
pub fn local(name: &str) -> Ident {
    Ident::new(name, Span::mixed_site())
}
