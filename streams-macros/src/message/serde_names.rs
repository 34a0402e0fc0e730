//! What `#[serde(..)]` says of an item, as far as a derived schema depends on it.

use quote::ToTokens;
use syn::ext::IdentExt;
use syn::punctuated::Punctuated;
use syn::{Attribute, Expr, ExprLit, Ident, Lit, LitStr, Meta, Token};

use crate::mistakes::Mistakes;

/// These change a type's form in ways that its fields do not show.
const OPAQUE: &[&str] = &[
    "content",
    "deserialize_with",
    "flatten",
    "from",
    "into",
    "serialize_with",
    "skip_deserializing",
    "skip_serializing",
    "tag",
    "try_from",
    "untagged",
    "with",
];

pub struct Serde(Vec<Meta>);

impl Serde {
    /// serde reports what is malformed.
    pub fn of(attributes: &[Attribute]) -> Self {
        let lists = attributes.iter().filter(|attribute| attribute.path().is_ident("serde"));
        let parse = |list: &Attribute| list.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated).ok();
        Self(lists.filter_map(parse).flatten().collect())
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.iter().any(|meta| meta.path().is_ident(name))
    }

    pub fn text(&self, name: &str) -> Option<&LitStr> {
        self.0.iter().find_map(|meta| match meta {
            Meta::NameValue(pair) if pair.path.is_ident(name) => match &pair.value {
                Expr::Lit(ExprLit { lit: Lit::Str(text), .. }) => Some(text),
                _ => None,
            },
            _ => None,
        })
    }

    /// Whether it does not choose its own way to be written.
    pub fn is_plain(&self) -> bool {
        !OPAQUE.iter().any(|name| self.has(name))
    }

    pub fn refuse_opaque(&self, mistakes: &Mistakes) {
        for meta in &self.0 {
            // The only lists are renames that differ by direction, and bounds.
            let is_two_way = matches!(meta, Meta::List(_)) && !meta.path().is_ident("bound");
            if is_two_way || OPAQUE.iter().any(|name| meta.path().is_ident(name)) {
                let name = meta.path().to_token_stream();
                mistakes.report(meta, format!("no schema can be derived with this `{name}`; {}", super::GIVE_SCHEMA));
            }
        }
    }

    /// The name of a field or a variant of `container`.
    pub fn name(&self, ident: &Ident, container: &Self, is_variant: bool) -> String {
        let (name, rule) = (ident.unraw().to_string(), container.text("rename_all").map(LitStr::value));
        self.text("rename").map_or_else(|| renamed(name, rule.as_deref(), is_variant), LitStr::value)
    }
}

fn renamed(name: String, rule: Option<&str>, is_variant: bool) -> String {
    let (mut snake, mut pascal) = (name.clone(), name.clone());
    if is_variant {
        let letters = name.char_indices().map(|(at, letter)| (at > 0 && letter.is_uppercase(), letter));
        snake = letters
            .flat_map(|(starts, it)| starts.then_some('_').into_iter().chain([it.to_ascii_lowercase()]))
            .collect();
    } else {
        pascal = name.split('_').map(|word| with_first(word, char::to_ascii_uppercase)).collect();
    }
    match rule {
        Some("lowercase") if is_variant => name.to_ascii_lowercase(),
        Some("UPPERCASE") => name.to_ascii_uppercase(),
        Some("PascalCase") => pascal,
        Some("camelCase") => with_first(&pascal, char::to_ascii_lowercase),
        Some("snake_case") => snake,
        Some("SCREAMING_SNAKE_CASE") => snake.to_ascii_uppercase(),
        Some("kebab-case") => snake.replace('_', "-"),
        Some("SCREAMING-KEBAB-CASE") => snake.to_ascii_uppercase().replace('_', "-"),
        _ => name,
    }
}

fn with_first(word: &str, change: fn(&char) -> char) -> String {
    let mut letters = word.chars();
    letters.next().iter().map(change).chain(letters).collect()
}
