//! `#[topology]`: an application's topics and settings.

use proc_macro2::{Ident, TokenStream};
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{ItemStruct, LitStr};

use crate::field::{self, Field, Owner, Part, Source, Topic};
use crate::mistakes::Mistakes;
use crate::options::{Grammar, Options};
use crate::paths::{Paths, local};
use crate::{item, names};

const GRAMMAR: Grammar = Grammar { attribute: "topology", forms: &["application_id = \"my-application\""] };

struct Topology {
    item: ItemStruct,
    application_id: String,
    fields: Vec<Field>,
}

pub fn expand(options: TokenStream, item: TokenStream, mistakes: &Mistakes) -> TokenStream {
    parse(options, &item, mistakes).map_or(item, |topology| emit(&topology, &Paths::find()))
}

fn parse(options: TokenStream, item: &TokenStream, mistakes: &Mistakes) -> Option<Topology> {
    let mut item = item::parse_struct(GRAMMAR.attribute, item, mistakes)?;
    let application_id = Options::parse(GRAMMAR, options, mistakes)
        .required::<LitStr>("application_id", &item.ident)
        .inspect(|id| names::check("application id", id, mistakes))
        .map(|id| id.value())
        .unwrap_or_default();
    let fields = field::take(&mut item, Owner::Topology, mistakes);
    Some(Topology { item, application_id, fields })
}

fn emit(Topology { item, application_id, fields }: &Topology, paths: &Paths) -> TokenStream {
    let (Paths { root, private }, source) = (paths, local("fields"));
    let constants = fields.iter().filter_map(|field| match &field.source {
        Source::Topic(topic) => Some(constant(item, field, topic, paths)),
        _ => None,
    });
    // Nothing fails until every setting has been read, so that one report has all that are bad.
    let reads = fields.iter().filter_map(|field @ Field { ty, .. }| {
        let (name, constant) = (field.name(), constant_name(field));
        let call = match &field.source {
            Source::Topic(topic) => {
                let name = &topic.name;
                let timed = topic.timestamp.as_ref().map(|time| quote_spanned!(time.span()=> .timed_by(#time)));
                quote!(topic(Self::#constant, #name) #timed)
            }
            Source::Setting(setting) => setting.read(field),
            Source::Metric => quote!(metric::<#ty>(#name)),
            _ => return None,
        };
        Some(field.bind(quote!(#source.#call)))
    });
    let settings = fields.iter().filter(|field| matches!(field.source, Source::Setting(_)));
    let checks = settings.map(|field @ Field { ident, .. }| field.bind(quote!(#ident?)));
    let finish = field::finish(item, fields, paths);

    let bounds = field::bounds(item, fields, paths);
    let inherent = bounds.inherent_impl(&item.ident);
    let declaration = bounds.trait_impl(quote!(#private::Declaration), &item.ident);
    quote! {
        #item

        #inherent {
            #(#constants)*
        }

        #declaration {
            const APPLICATION_ID: &'static str = #application_id;

            fn declare(#source: &mut #private::Fields) -> #root::Result<Self> {
                #(#reads)*
                #(#checks)*
                #finish
            }
        }
    }
}

fn constant_name(field: &Field) -> Ident {
    Ident::new(&field.name().to_uppercase(), proc_macro2::Span::call_site().located_at(field.ident.span()))
}

fn constant(item: &ItemStruct, field: &Field, topic: &Topic, paths: &Paths) -> TokenStream {
    let (root, vis, ty) = (&paths.root, &item.vis, &field.ty);
    let (constant, name, doc) = (constant_name(field), field.name(), format!(" The topic `{}`.", topic.name));
    let (key, value) = (format(&topic.key, paths), format(&topic.value, paths));
    field.gated(quote! {
        #[doc = #doc]
        #vis const #constant: #root::Topic<Self, #ty> = #root::Topic::new(#name, #key, #value);
    })
}

fn format(Part { ty, codec }: &Part, Paths { root, private }: &Paths) -> TokenStream {
    match codec {
        None => quote!(<#ty as #root::codec::Message>::FORMAT),
        Some(codec) => quote!({
            use #private::NotAnOption as _;
            #private::Nulls::<#ty>::RULE.format::<#codec>()
        }),
    }
}
