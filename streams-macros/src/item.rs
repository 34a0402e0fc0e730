//! The item under an attribute.

use proc_macro2::TokenStream;
use quote::ToTokens;
use syn::{Generics, Item, ItemStruct, Type};

use crate::mistakes::Mistakes;

/// `None` if the item is anything else, which is reported.
pub fn parse_struct(attribute: &str, item: &TokenStream, mistakes: &Mistakes) -> Option<ItemStruct> {
    match syn::parse2(item.clone()) {
        Ok(Item::Struct(item)) => check_owned(&item.generics, mistakes).then_some(item),
        other => {
            misplaced(attribute, "a struct", other, mistakes);
            None
        }
    }
}

/// Reports an attribute on the wrong kind of item, at the item's keyword.
pub fn misplaced(attribute: &str, expected: &str, item: syn::Result<Item>, mistakes: &Mistakes) {
    let (keyword, advice) = match item {
        Ok(Item::Impl(item)) => (item.impl_token.to_token_stream(), "move it from the `impl` to the type"),
        Ok(Item::Enum(item)) => (item.enum_token.to_token_stream(), "make this enum a field of one"),
        Ok(Item::Fn(item)) => (item.sig.fn_token.to_token_stream(), "declare one, and move this code to its `impl`"),
        Ok(other) => (other.to_token_stream(), "declare one in place of this"),
        // The compiler reports bad syntax itself.
        Err(_) => return,
    };
    mistakes.report(keyword, format!("`#[{attribute}]` goes on {expected}; {advice}"));
}

/// Whether the item borrows nothing. Otherwise that is reported.
pub fn check_owned(generics: &Generics, mistakes: &Mistakes) -> bool {
    let Some(lifetime) = generics.lifetimes().next() else { return true };
    mistakes.report(lifetime, "this type must own its data; remove the lifetime, and use `String` or `Vec`");
    false
}

/// The type without parentheses, or the invisible ones that `macro_rules!` adds.
pub fn ungrouped(ty: &Type) -> &Type {
    match ty {
        Type::Group(group) => ungrouped(&group.elem),
        Type::Paren(paren) => ungrouped(&paren.elem),
        other => other,
    }
}
