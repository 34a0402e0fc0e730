//! `#[state_store]`: a named store that components share.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{ItemStruct, LitStr, Member, Type};

use crate::bounds::Bounds;
use crate::mistakes::Mistakes;
use crate::options::{Grammar, Options};
use crate::paths::{Paths, local};
use crate::store_options::{self, StoreOptions};
use crate::{item, names};

struct StateStore {
    item: ItemStruct,
    /// `None` after a mistake.
    name: Option<LitStr>,
    options: StoreOptions,
    queryable: bool,
    member: Member,
    inner: Type,
}

pub fn expand(options: TokenStream, item: TokenStream, mistakes: &Mistakes) -> TokenStream {
    parse(options, &item, mistakes).map_or(item, |store| emit(&store, &Paths::find()))
}

fn parse(options: TokenStream, item: &TokenStream, mistakes: &Mistakes) -> Option<StateStore> {
    let item = item::parse_struct("state_store", item, mistakes)?;
    let forms = [&["name = \"my-store\""], store_options::FORMS, &["queryable"]].concat();
    let options = Options::parse(Grammar { attribute: "state_store", forms: &forms }, options, mistakes);
    let name = options.required("name", &item.ident).ok().inspect(|name| names::check("store name", name, mistakes));
    let queryable = options.flag("queryable");
    let options = StoreOptions::read(&options, mistakes);
    if item.fields.len() != 1 {
        let at = item.fields.iter().nth(1).map_or_else(|| item.ident.to_token_stream(), ToTokens::to_token_stream);
        let example = format!("struct {}(KeyValueStore<K, V>);", item.ident);
        mistakes.report(at, format!("a `#[state_store]` wraps exactly one store; write `{example}`"));
        return None;
    }
    let (member, inner) = (item.fields.members().next()?, item.fields.iter().next()?.ty.clone());
    Some(StateStore { item, name, options, queryable, member, inner })
}

fn emit(StateStore { item, name, options, queryable, member, inner }: &StateStore, paths: &Paths) -> TokenStream {
    let (Paths { root, private }, ItemStruct { vis, ident, generics, .. }) = (paths, item);
    let (declare, store) = (local("declare"), local("store"));
    let name = name.as_ref().map_or_else(|| quote!(""), ToTokens::to_token_stream);
    let wrapped = match member {
        Member::Named(field) => quote!(Self { #field: #store }),
        Member::Unnamed(_) => quote!(Self(#store)),
    };

    let mut bounds = Bounds::of(generics);
    let deref = bounds.trait_impl(quote!(::core::ops::Deref), ident);
    let deref_mut = bounds.trait_impl(quote!(::core::ops::DerefMut), ident);
    options.require(inner, &mut bounds, paths);
    if *queryable {
        bounds.require(inner, quote!(#private::Queryable));
    }
    let inherent = bounds.inherent_impl(ident);
    let state_store = bounds.trait_impl(quote!(#root::StateStore), ident);
    let store_field = bounds.trait_impl(quote!(#private::StoreField), ident);
    let served = queryable.then(|| quote!(<#inner as #private::Queryable>::served::<Self>()));
    let options = options.emit(served, paths);
    quote! {
        #item

        #inherent {
            /// Names this store as the place for an operator's state.
            #[must_use]
            #vis fn store() -> #root::StoreOf<Self> {
                ::core::default::Default::default()
            }
        }

        #state_store {
            type Inner = #inner;
            const NAME: &'static str = #name;

            // Under this bound, which `for` keeps from being checked here, a wrong `Inner` is reported only once.
            fn options() -> #private::OptionsOf<Self::Inner> where for<'a> Self::Inner: #private::StoreKind {
                #options
            }

            fn wrap(#store: #inner) -> Self {
                #wrapped
            }
        }

        #store_field {
            fn declare(#declare: &mut #private::Declare<'_>, _: &str) -> #private::Recipe<Self> {
                #declare.shared()
            }
        }

        #deref {
            type Target = #inner;

            fn deref(&self) -> &Self::Target {
                &self.#member
            }
        }

        #deref_mut {
            fn deref_mut(&mut self) -> &mut Self::Target {
                &mut self.#member
            }
        }
    }
}
