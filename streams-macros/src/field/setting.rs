//! `#[setting]`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::parse::{Parse, ParseStream};
use syn::{Lit, LitStr};

use super::Field;
use crate::mistakes::Mistakes;
use crate::options::{Grammar, Options};

const GRAMMAR: Grammar = Grammar { attribute: "setting", forms: &["name = \"my.setting\"", "default = \"text\""] };

pub struct Setting {
    name: Option<LitStr>,
    default: Option<Text>,
}

impl Setting {
    pub(super) fn parse(options: TokenStream, mistakes: &Mistakes) -> Self {
        let options = Options::parse(GRAMMAR, options, mistakes);
        let name = options.optional::<LitStr>("name").inspect(|name| {
            let text = name.value();
            if text.is_empty() || text.contains(|c: char| c.is_whitespace() || c == '=') {
                mistakes.report(name, "`--set` could not give this setting; write a name such as \"vote.start\"");
            }
        });
        Self { name, default: options.optional("default") }
    }

    /// The call that reads it, on a `Declare` or on `Fields`.
    pub fn read(&self, field @ Field { ty, .. }: &Field) -> TokenStream {
        let (name, default) = (self.name(field), self.default());
        quote!(setting::<#ty>(#name, #default))
    }

    pub fn name(&self, field: &Field) -> String {
        self.name.as_ref().map_or_else(|| field.name(), LitStr::value)
    }

    /// An expression of `Option<&str>`.
    pub fn default(&self) -> TokenStream {
        match &self.default {
            Some(Text(text)) => quote!(::core::option::Option::Some(#text)),
            None => quote!(::core::option::Option::None),
        }
    }
}

/// A literal, as a properties file would have it.
struct Text(String);

impl Parse for Text {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        Ok(Self(match input.parse()? {
            Lit::Str(text) => text.value(),
            Lit::Char(letter) => letter.value().to_string(),
            Lit::Int(number) => number.base10_digits().to_owned(),
            Lit::Float(number) => number.base10_digits().to_owned(),
            Lit::Bool(truth) => truth.value.to_string(),
            _ => return Err(input.error("expected text, a number or a boolean")),
        }))
    }
}
