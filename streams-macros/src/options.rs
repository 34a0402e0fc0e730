//! The list between an attribute's parentheses.
//!
//! To add an option, add its form to the attribute's [`Grammar`], and read it with `flag`, `optional` or `required`.

use proc_macro2::{Ident, TokenStream, TokenTree};
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream, Parser};
use syn::{Expr, Token, Type};

use crate::mistakes::{Hole, Mistakes, one_of};

/// What an attribute accepts.
#[derive(Clone, Copy)]
pub struct Grammar<'a> {
    pub attribute: &'a str,
    /// Each option as messages show it: `flag`, or `name = example`.
    pub forms: &'a [&'a str],
}

impl Grammar<'_> {
    fn form(&self, name: &str) -> Option<&str> {
        self.forms.iter().copied().find(|form| name_in(form) == name)
    }
}

fn name_in(form: &str) -> &str {
    form.split_once(" = ").map_or(form, |(name, _)| name)
}

pub struct Options<'a> {
    grammar: Grammar<'a>,
    mistakes: &'a Mistakes,
    /// A flag's value is empty.
    given: Vec<(Ident, TokenStream)>,
    /// An option that was not understood, and so may be a required one, misspelt.
    unread: Option<Hole>,
}

impl<'a> Options<'a> {
    pub fn parse(grammar: Grammar<'a>, tokens: TokenStream, mistakes: &'a Mistakes) -> Self {
        let mut options = Self { grammar, mistakes, given: Vec::new(), unread: None };
        for entry in split(tokens) {
            if let Err(hole) = options.add(entry) {
                options.unread = Some(hole);
            }
        }
        options
    }

    fn add(&mut self, entry: Entry) -> Result<(), Hole> {
        let Grammar { attribute, forms } = self.grammar;
        let Some(name) = entry.name else {
            let message = format!("expected an option of `#[{attribute}]`; write {}", one_of(forms));
            return Err(self.mistakes.report(entry.value, message));
        };
        let message = match self.grammar.form(&name.to_string()) {
            None => format!("`#[{attribute}]` has no option `{name}`; write {}", one_of(forms)),
            Some(_) if self.given.iter().any(|(other, _)| *other == name) => {
                format!("`{name}` is given twice; remove one")
            }
            Some(form) if name == form && !entry.value.is_empty() => {
                format!("`{name}` takes no value; write `{name}` alone, or leave it out")
            }
            Some(form) if name != form && (!entry.assigned || entry.value.is_empty()) => {
                format!("`{name}` needs `=` and a value; write `{form}`")
            }
            Some(_) => {
                self.given.push((name, entry.value));
                return Ok(());
            }
        };
        Err(self.mistakes.report(name, message))
    }

    pub fn flag(&self, name: &str) -> bool {
        self.given.iter().any(|(given, _)| given == name)
    }

    /// Reports the option, if it is given.
    pub fn refuse(&self, name: &str, message: &str) {
        if let Some((given, _)) = self.given.iter().find(|(given, _)| given == name) {
            self.mistakes.report(given, message);
        }
    }

    /// `None` if it is absent or, as has then been reported, malformed.
    pub fn optional<T: Parse>(&self, name: &str) -> Option<T> {
        self.read(name)?.ok()
    }

    /// If it is absent, that is reported at the name of the `item`.
    pub fn required<T: Parse>(&self, name: &str, item: &Ident) -> Result<T, Hole> {
        self.read(name).unwrap_or_else(|| {
            let message = format!("`#[{}]` needs `{name}`; add `{}`", self.grammar.attribute, self.form(name));
            Err(self.unread.unwrap_or_else(|| self.mistakes.report(item, message)))
        })
    }

    fn read<T: Parse>(&self, name: &str) -> Option<Result<T, Hole>> {
        let (_, value) = self.given.iter().find(|(given, _)| given == name)?;
        let refuse =
            |_| self.mistakes.report(value, format!("this is not a valid `{name}`; write `{}`", self.form(name)));
        Some(syn::parse2(value.clone()).map_err(refuse))
    }

    fn form(&self, name: &str) -> &str {
        self.grammar.form(name).expect("a macro reads only the options in its grammar")
    }
}

/// Whatever stands between two commas.
struct Entry {
    name: Option<Ident>,
    assigned: bool,
    value: TokenStream,
}

fn split(tokens: TokenStream) -> Vec<Entry> {
    let entries = |input: ParseStream| {
        let mut entries = Vec::new();
        while !input.is_empty() {
            let name = input.peek(Ident::peek_any).then(|| Ident::parse_any(input)).transpose()?;
            let assigned = name.is_some() && input.parse::<Option<Token![=]>>()?.is_some();
            let mut value = value(input)?;
            let comma = input.parse::<Option<Token![,]>>()?;
            if name.is_none() && value.is_empty() {
                value = comma.to_token_stream();
            }
            entries.push(Entry { name, assigned, value });
        }
        Ok(entries)
    };
    entries.parse2(tokens).expect("any tokens can be split at commas")
}

/// The tokens up to the next comma that is not inside a type or an expression, as in `Map<K, V>`.
fn value(input: ParseStream) -> syn::Result<TokenStream> {
    let ends = |input: ParseStream| input.is_empty() || input.peek(Token![,]);
    let (ty, expression) = (input.fork(), input.fork());
    let end = if ty.parse::<Type>().is_ok() && ends(&ty) {
        ty.cursor()
    } else if expression.parse::<Expr>().is_ok() && ends(&expression) {
        expression.cursor()
    } else {
        input.cursor()
    };
    let mut tokens = TokenStream::new();
    while input.cursor() < end || !ends(input) {
        tokens.extend([input.parse::<TokenTree>()?]);
    }
    Ok(tokens)
}
