//! `supplier`, which declares a component's fields once and makes them for each task.

use proc_macro2::{Ident, TokenStream};
use quote::{quote, quote_spanned};
use syn::ItemStruct;
use syn::spanned::Spanned;

use crate::field::{self, Field, Source};
use crate::paths::{Paths, local};

/// Above this many arguments, clippy would warn the user of a function that they did not write.
const CLIPPY_ARGUMENTS: usize = 7;

pub(super) fn emit(item: &ItemStruct, fields: &[Field], paths: &Paths) -> TokenStream {
    let (Paths { root, private }, vis) = (paths, &item.vis);
    let (declare, task) = (local("declare"), local("task"));
    let arguments: Vec<_> = fields
        .iter()
        .filter_map(|field @ Field { ident, ty, .. }| match field.source {
            Source::Param | Source::Output => Some(field.gated(quote!(#ident: #ty))),
            Source::Global => Some(field.gated(quote!(#ident: <#ty as #private::GlobalField>::Table))),
            _ => None,
        })
        .collect();
    let allow = (arguments.len() > CLIPPY_ARGUMENTS).then(|| quote!(#[allow(clippy::too_many_arguments)]));
    // Parameters become recipes last, so that a store's `ttl` can use one.
    let (params, others): (Vec<_>, Vec<_>) = fields.iter().partition(|field| matches!(field.source, Source::Param));
    let (recipes, values): (Vec<_>, Vec<_>) = others
        .into_iter()
        .chain(params)
        .filter_map(|field @ Field { ident, .. }| {
            Some((field.bind(recipe(field, &declare, paths)?), field.bind(quote!(#ident.make(#task)?))))
        })
        .unzip();
    let (declare, task) = if recipes.is_empty() { (quote!(_), quote!(_)) } else { (quote!(#declare), quote!(#task)) };
    let finish = field::finish(item, fields, paths);
    let header = field::bounds(item, fields, paths).inherent_impl(&item.ident);
    quote! {
        #header {
            /// Builds one of these for each task. Pass it to `Stream::apply`.
            #allow
            #vis fn supplier(#(#arguments),*) -> #root::Supplier<Self> {
                #root::Supplier::new(move |#declare| {
                    #(#recipes)*
                    #private::Recipe::new(move |#task| {
                        #(#values)*
                        #finish
                    })
                })
            }
        }
    }
}

/// An expression of `Recipe<FieldType>`, if it is the framework that fills the field.
fn recipe(field @ Field { ident, ty, .. }: &Field, declare: &Ident, paths: &Paths) -> Option<TokenStream> {
    let name = field.name();
    Some(match &field.source {
        Source::Store(None) => quote!(#declare.store::<#ty>(#name)),
        Source::Store(Some(options)) => {
            let options = options.emit(None, paths);
            // A type that takes no options is reported at the whole call, so that is placed at the type.
            let here = declare.span().located_at(ty.span());
            let declare = Ident::new(&declare.to_string(), here);
            quote_spanned!(here=> #declare.private::<#ty>(#name, #options))
        }
        Source::Param => quote!(#declare.param::<#ty>(#ident)),
        Source::Output => quote!(#declare.output::<#ty>(#ident)),
        Source::Global => quote!(#declare.global::<#ty>(#ident)),
        Source::Setting(setting) => {
            let read = setting.read(field);
            quote!(#declare.#read)
        }
        Source::Metric => quote!(#declare.metric::<#ty>(#name)),
        Source::Topic(_) | Source::Init(_) | Source::Default => return None,
    })
}
