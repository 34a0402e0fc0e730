//! The fields of a component or a topology, and what fills each.

mod parse;
mod setting;
mod topic;

use proc_macro2::{Ident, TokenStream};
use quote::quote;
use syn::ext::IdentExt;
use syn::{Attribute, Expr, Fields, ItemStruct, Type};

pub use self::parse::{Owner, take};
pub use self::setting::Setting;
pub use self::topic::{Part, Topic};
use crate::bounds::Bounds;
use crate::paths::Paths;
use crate::store_options::StoreOptions;

pub struct Field {
    /// Also names the variable that holds its value, which is how `#[init]` sees it.
    pub ident: Ident,
    pub ty: Type,
    /// Its `#[cfg]` attributes, which all of its glue repeats.
    pub conditions: Vec<Attribute>,
    pub source: Source,
}

pub enum Source {
    /// Only a private store can have options.
    Store(Option<Box<StoreOptions>>),
    Param,
    Output,
    Global,
    Topic(Box<Topic>),
    Setting(Setting),
    Metric,
    Init(Box<Expr>),
    Default,
}

impl Field {
    /// Its name in settings, metrics and topics.
    pub fn name(&self) -> String {
        self.ident.unraw().to_string()
    }

    /// Puts glue under the field's `#[cfg]`.
    pub fn gated(&self, glue: TokenStream) -> TokenStream {
        let conditions = &self.conditions;
        quote!(#(#conditions)* #glue)
    }

    /// `let field = value;`
    pub fn bind(&self, value: TokenStream) -> TokenStream {
        let ident = &self.ident;
        self.gated(quote!(let #ident = #value;))
    }

    fn require(&self, bounds: &mut Bounds, paths: &Paths) {
        let (ty, private) = (&self.ty, &paths.private);
        match &self.source {
            Source::Store(None) => bounds.require(ty, quote!(#private::StoreField)),
            Source::Store(Some(options)) => options.require(ty, bounds, paths),
            Source::Param => bounds.require(ty, quote!(#private::Param)),
            Source::Output => bounds.require(ty, quote!(#private::OutputField)),
            Source::Global => bounds.require(ty, quote!(#private::GlobalField)),
            Source::Topic(topic) => topic.require(bounds, paths),
            Source::Setting(_) => bounds.require(ty, quote!(#private::Setting)),
            Source::Metric => bounds.require(ty, quote!(#private::Metric)),
            Source::Default => bounds.require(ty, quote!(#private::Unmarked)),
            Source::Init(_) => {}
        }
    }
}

/// The bounds under which every field can be filled.
pub fn bounds(item: &ItemStruct, fields: &[Field], paths: &Paths) -> Bounds {
    let mut bounds = Bounds::of(&item.generics);
    // A `where` clause cannot hold a `#[cfg]`.
    for field in fields.iter().filter(|field| field.conditions.is_empty()) {
        field.require(&mut bounds, paths);
    }
    bounds
}

/// The end of a constructor in which the framework's fields are bound: it fills the others, and returns `Ok(Self)`.
pub fn finish(item: &ItemStruct, fields: &[Field], Paths { private, .. }: &Paths) -> TokenStream {
    let own = fields.iter().filter_map(|field @ Field { ident, ty, source, .. }| match source {
        Source::Init(value) => Some(field.gated(quote!(let #ident: #ty = #value;))),
        Source::Default => Some(field.bind(quote!(<#ty as #private::Unmarked>::fill()))),
        _ => None,
    });
    let values = fields.iter().map(|field @ Field { ident, .. }| field.gated(quote!(#ident)));
    let value = match item.fields {
        Fields::Named(_) => quote!(Self { #(#values),* }),
        Fields::Unnamed(_) => quote!(Self(#(#values),*)),
        Fields::Unit => quote!(Self),
    };
    quote! {
        #(#own)*
        ::core::result::Result::Ok(#value)
    }
}
