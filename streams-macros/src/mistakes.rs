//! Collects mistakes, so that one compile reports them all.
//!
//! A mistake never stops a macro. The model gets a [`Hole`] for what is missing and the glue is still emitted, so
//! that the code which uses the item gives no further errors.

use std::cell::RefCell;
use std::fmt::Display;

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Expr, Type, parse_quote};

/// A macro: from its options and its item to the item and its glue.
pub type Macro = fn(TokenStream, TokenStream, &Mistakes) -> TokenStream;

pub fn expand(attribute: Macro, options: TokenStream, item: TokenStream) -> TokenStream {
    let mistakes = Mistakes::default();
    let expansion = attribute(options, item, &mistakes);
    let errors = mistakes.0.into_inner();
    quote!(#(#errors)* #expansion)
}

#[derive(Default)]
pub struct Mistakes(RefCell<Vec<TokenStream>>);

impl Mistakes {
    /// `message` says what to write instead of `tokens`.
    pub fn report(&self, tokens: impl ToTokens, message: impl Display) -> Hole {
        self.0.borrow_mut().push(syn::Error::new_spanned(tokens, message).into_compile_error());
        Hole(())
    }
}

/// Stands for a type or a value that a reported mistake left unknown.
///
/// It is emitted as a name that does not exist. After a `compile_error!` the compiler does not mention such a name,
/// and checks nothing that depends on it.
#[derive(Clone, Copy)]
pub struct Hole(());

impl From<Hole> for Type {
    fn from(_: Hole) -> Self {
        parse_quote!(__UnknownType)
    }
}

impl From<Hole> for Expr {
    fn from(_: Hole) -> Self {
        parse_quote!(__unknown_value)
    }
}

/// Joins names as in "`a`, `b` or `c`".
pub fn one_of(names: impl IntoIterator<Item = impl Display>) -> String {
    let names: Vec<_> = names.into_iter().map(|name| format!("`{name}`")).collect();
    match names.split_last() {
        Some((last, others)) if !others.is_empty() => format!("{} or {last}", others.join(", ")),
        _ => names.concat(),
    }
}
