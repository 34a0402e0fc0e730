//! The `where` clause of generated impls, so that a generic struct need not repeat what its fields imply.

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{Generics, parse_quote};

#[derive(Clone)]
pub struct Bounds(Generics);

impl Bounds {
    /// Starts from the item's own bounds, and `'static` for each type parameter.
    pub fn of(generics: &Generics) -> Self {
        let mut bounded = generics.clone();
        for parameter in generics.type_params().map(|parameter| &parameter.ident) {
            bounded.make_where_clause().predicates.push(parse_quote!(#parameter: 'static));
        }
        Self(bounded)
    }

    /// Adds `subject: bound` if that depends on a parameter. Otherwise the glue's own call checks it, which puts
    /// the error at the user's type.
    pub fn require(&mut self, subject: impl ToTokens, bound: TokenStream) {
        let predicate = quote!(#subject: #bound);
        if self.is_generic(predicate.clone()) {
            self.0.make_where_clause().predicates.push(parse_quote!(#predicate));
        }
    }

    fn is_generic(&self, tokens: TokenStream) -> bool {
        tokens.into_iter().any(|token| match token {
            TokenTree::Ident(name) if name == "Self" => !self.0.params.is_empty(),
            TokenTree::Ident(name) => {
                self.0.type_params().any(|parameter| parameter.ident == name)
                    || self.0.const_params().any(|parameter| parameter.ident == name)
            }
            TokenTree::Group(group) => self.is_generic(group.stream()),
            TokenTree::Punct(_) | TokenTree::Literal(_) => false,
        })
    }

    /// `impl<..> Name<..> where ..`
    pub fn inherent_impl(&self, name: &syn::Ident) -> TokenStream {
        let (parameters, arguments, clause) = self.0.split_for_impl();
        quote!(impl #parameters #name #arguments #clause)
    }

    /// `impl<..> Trait for Name<..> where ..`
    pub fn trait_impl(&self, implemented: TokenStream, name: &syn::Ident) -> TokenStream {
        self.trait_impl_over(None, implemented, name)
    }

    /// Like [`Self::trait_impl`], with a type parameter that only the trait uses.
    pub fn trait_impl_over(
        &self,
        extra: Option<&syn::Ident>,
        implemented: TokenStream,
        name: &syn::Ident,
    ) -> TokenStream {
        let mut extended = self.0.clone();
        if let Some(extra) = extra {
            extended.params.push(parse_quote!(#extra: 'static));
        }
        let ((parameters, ..), (_, arguments, clause)) = (extended.split_for_impl(), self.0.split_for_impl());
        quote! {
            #[automatically_derived]
            impl #parameters #implemented for #name #arguments #clause
        }
    }
}
