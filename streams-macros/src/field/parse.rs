//! Reads the attributes of fields, and takes them off the struct.

use std::collections::BTreeSet;

use proc_macro2::TokenStream;
use quote::format_ident;
use syn::ext::IdentExt;
use syn::{Attribute, Generics, ItemStruct, Meta, parse_quote};

use super::{Field, Setting, Source, Topic};
use crate::mistakes::{Hole, Mistakes};
use crate::options::{Grammar, Options};
use crate::store_options::{self, StoreOptions};

/// The kind of struct that a field is in.
#[derive(Clone, Copy)]
pub enum Owner {
    Component,
    Topology,
}

#[derive(Clone, Copy)]
enum Marker {
    Store,
    Param,
    Output,
    Global,
    Topic,
    Setting,
    Metric,
    Init,
}

const MARKERS: &[(&str, Marker)] = &[
    ("store", Marker::Store),
    ("param", Marker::Param),
    ("output", Marker::Output),
    ("global", Marker::Global),
    ("topic", Marker::Topic),
    ("setting", Marker::Setting),
    ("metric", Marker::Metric),
    ("init", Marker::Init),
];

/// One of our attributes, as written.
struct Mark {
    name: &'static str,
    marker: Marker,
    attribute: Attribute,
}

pub fn take(item: &mut ItemStruct, owner: Owner, mistakes: &Mistakes) -> Vec<Field> {
    let marks: Vec<_> = item.fields.iter_mut().map(take_marks).collect();
    let mentioned = words_in_expressions(marks.iter().flatten());
    let fields = item.fields.iter_mut().zip(&marks).enumerate().map(|(index, (field, marks))| {
        // The compiler would call a field dead that serves only to build another.
        if field.ident.as_ref().is_some_and(|ident| mentioned.contains(&ident.unraw().to_string())) {
            field.attrs.push(parse_quote!(#[allow(dead_code)]));
        }
        // After a mistake, the field is filled with the hole.
        let source = source(marks, field, &item.generics, owner, mistakes);
        Field {
            ident: field.ident.clone().unwrap_or_else(|| format_ident!("field_{index}")),
            ty: field.ty.clone(),
            conditions: field.attrs.iter().filter(|attribute| attribute.path().is_ident("cfg")).cloned().collect(),
            source: source.unwrap_or_else(|hole| Source::Init(Box::new(hole.into()))),
        }
    });
    fields.collect()
}

fn take_marks(field: &mut syn::Field) -> Vec<Mark> {
    let mut marks = Vec::new();
    for attribute in std::mem::take(&mut field.attrs) {
        match MARKERS.iter().find(|(name, _)| attribute.path().is_ident(name)) {
            Some(&(name, marker)) => marks.push(Mark { name, marker, attribute }),
            None => field.attrs.push(attribute),
        }
    }
    marks
}

/// Every word of the attributes that can use other fields, even inside a format string.
fn words_in_expressions<'a>(marks: impl Iterator<Item = &'a Mark>) -> BTreeSet<String> {
    let mut words = BTreeSet::new();
    for mark in marks.filter(|mark| matches!(mark.marker, Marker::Init | Marker::Store)) {
        let text = mark.attribute.meta.require_list().map(|list| list.tokens.to_string()).unwrap_or_default();
        words.extend(text.split(|c: char| !c.is_alphanumeric() && c != '_').map(String::from));
    }
    words
}

fn source(
    marks: &[Mark],
    field: &syn::Field,
    generics: &Generics,
    owner: Owner,
    mistakes: &Mistakes,
) -> Result<Source, Hole> {
    let Some((Mark { name, marker, attribute }, others)) = marks.split_first() else { return Ok(Source::Default) };
    for other in others {
        mistakes.report(&other.attribute, format!("`#[{name}]` already fills this field; keep only one of the two"));
    }
    if let Some(advice) = misplaced(*marker, owner) {
        return Err(mistakes.report(attribute, advice));
    }
    if field.ident.is_none() && !matches!(marker, Marker::Param | Marker::Output | Marker::Global | Marker::Init) {
        let message = format!("`#[{name}]` needs the field's name; write the struct with braces and named fields");
        return Err(mistakes.report(attribute, message));
    }
    let bare = |source| {
        if !matches!(attribute.meta, Meta::Path(_)) {
            mistakes.report(attribute, format!("`#[{name}]` takes no options; write it alone"));
        }
        source
    };
    let list = || arguments(name, attribute, mistakes);
    Ok(match marker {
        Marker::Param => bare(Source::Param),
        Marker::Output => bare(Source::Output),
        Marker::Global => bare(Source::Global),
        Marker::Metric => bare(Source::Metric),
        Marker::Store => Source::Store(Some(list()?).filter(|list| !list.is_empty()).map(|list| {
            let grammar = Grammar { attribute: name, forms: store_options::FORMS };
            Box::new(StoreOptions::read(&Options::parse(grammar, list, mistakes), mistakes))
        })),
        Marker::Topic => Source::Topic(Box::new(Topic::parse(attribute, &field.ty, generics, mistakes)?)),
        Marker::Setting => Source::Setting(Setting::parse(list()?, mistakes)),
        Marker::Init => Source::Init(attribute.parse_args().map_err(|_| {
            mistakes.report(attribute, "`#[init]` takes one expression; write `#[init(Client::new())]`")
        })?),
    })
}

fn misplaced(marker: Marker, owner: Owner) -> Option<&'static str> {
    Some(match (owner, marker) {
        (Owner::Component, Marker::Topic) => {
            "only a `#[topology]` declares topics; write `#[output]` here, and pass the topic to `supplier`"
        }
        (Owner::Topology, Marker::Store) => "a topology has no stores; move this field to a `#[processor]`",
        (Owner::Topology, Marker::Param) => {
            "nothing passes arguments to a topology; write `#[setting]` or `#[init(...)]`"
        }
        (Owner::Topology, Marker::Output) => "a topology names its topics; write `#[topic(\"name\")]`",
        (Owner::Topology, Marker::Global) => "a topology has no stores; call `global_table` on an `Input` in `build`",
        _ => return None,
    })
}

fn arguments(name: &str, attribute: &Attribute, mistakes: &Mistakes) -> Result<TokenStream, Hole> {
    match &attribute.meta {
        Meta::Path(_) => Ok(TokenStream::new()),
        Meta::List(list) => Ok(list.tokens.clone()),
        Meta::NameValue(_) => {
            Err(mistakes.report(attribute, format!("options go in parentheses; write `#[{name}(option = ...)]`")))
        }
    }
}
