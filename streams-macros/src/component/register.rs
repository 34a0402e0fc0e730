//! Registers a component for pipelines, if it has both `name` and `version`.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::{ItemStruct, LitStr};

use super::about;
use crate::field::{Field, Source};
use crate::options::Options;
use crate::paths::Paths;

#[derive(Clone, Copy, Debug)]
pub(super) enum Role {
    Source,
    Direct,
    Delayed,
    Emitter,
}

pub(super) struct Listing {
    role: Role,
    name: LitStr,
    version: LitStr,
    description: String,
}

impl Listing {
    /// `None` too for a struct that JSON could not build.
    pub fn parse(role: Role, options: &Options, item: &ItemStruct, fields: &[Field]) -> Option<Self> {
        if !(options.flag("name") && options.flag("version") && needs_no_arguments(item, fields)) {
            return None;
        }
        let description = options.optional::<LitStr>("description").map(|text| text.value());
        let description = description.unwrap_or_else(|| about::first_paragraph(&item.attrs));
        Some(Self { role, name: options.optional("name")?, version: options.optional("version")?, description })
    }

    /// A processor has these options for no other purpose, so it is a mistake if they register nothing.
    pub fn of_processor(options: &Options, item: &ItemStruct, fields: &[Field]) -> Option<Self> {
        if !(options.flag("name") && options.flag("version")) {
            for option in ["name", "version", "description", "delayed"] {
                options.refuse(option, "pipelines find a processor by its `name` and its `version`; give it both");
            }
        } else if !needs_no_arguments(item, fields) {
            let why = "a pipeline cannot supply type parameters, a `#[param]`, a `#[global]` or an `#[output]`; use a `#[setting]`";
            options.refuse("name", why);
        }
        Self::parse(if options.flag("delayed") { Role::Delayed } else { Role::Direct }, options, item, fields)
    }

    pub fn emit(&self, item: &ItemStruct, fields: &[Field], Paths { private, .. }: &Paths) -> TokenStream {
        let (Self { role, name, version, description }, ident) = (self, &item.ident);
        let settings =
            fields.iter().zip(&item.fields).filter_map(|(field, written)| {
                let Source::Setting(setting) = &field.source else { return None };
                let (name, default, help) =
                    (setting.name(field), setting.default(), about::first_paragraph(&written.attrs));
                let shape = field.ty.to_token_stream().to_string().replace(' ', "");
                Some(field.gated(
                    quote!(#private::SettingInfo { name: #name, shape: #shape, default: #default, help: #help }),
                ))
            });
        let variant = format_ident!("{role:?}");
        let method = format_ident!("{}", variant.to_string().to_lowercase(), span = ident.span());
        let messages = (!matches!(role, Role::Source)).then(|| quote_spanned!(ident.span()=> __messages,));
        // Placed so that a type without a codec is reported at the struct's name.
        let wire = quote_spanned!(ident.span()=> |#messages __site| __site.#method(#messages #ident::supplier()));
        quote! {
            #private::inventory::submit! {
                #private::Registration {
                    name: #name,
                    version: #version,
                    description: #description,
                    settings: &[#(#settings),*],
                    wiring: #private::Wiring::#variant(#wire),
                }
            }
        }
    }
}

fn needs_no_arguments(item: &ItemStruct, fields: &[Field]) -> bool {
    item.generics.params.is_empty()
        && !fields.iter().any(|it| matches!(it.source, Source::Param | Source::Output | Source::Global))
}
