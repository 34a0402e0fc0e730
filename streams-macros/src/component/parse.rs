//! From tokens to a component's model.

use proc_macro2::TokenStream;
use syn::Type;
use syn::parse::{Parse, ParseStream};

use super::{Calls, Component, Listing, Processor, RecordType, ValueMapper};
use crate::field::{self, Field, Owner, Source};
use crate::item;
use crate::mistakes::{Hole, Mistakes};
use crate::options::{Grammar, Options};

const PROCESSOR: Grammar = Grammar {
    attribute: "processor",
    forms: &[
        "input = (Key, Value)",
        "output = (Key, Value)",
        "keeps_key",
        "timer = Type",
        "watermark",
        "concurrency = 16",
        "timeout = secs(2)",
        "retries = 2",
        "name = \"...\"",
        "version = \"...\"",
        "description = \"...\"",
        "delayed",
    ],
};
const VALUE_MAPPER: Grammar = Grammar { attribute: "value_mapper", forms: &["input = Type", "output = Type"] };

pub(super) fn processor(options: TokenStream, item: &TokenStream, mistakes: &Mistakes) -> Option<Component<Processor>> {
    let mut item = item::parse_struct(PROCESSOR.attribute, item, mistakes)?;
    let options = Options::parse(PROCESSOR, options, mistakes);
    let kind = Processor {
        input: options.required("input", &item.ident).unwrap_or_else(RecordType::from),
        output: options.required("output", &item.ident).unwrap_or_else(RecordType::from),
        keeps_key: options.flag("keeps_key"),
        timer: options.optional("timer"),
        watermark: options.flag("watermark") || options.flag("timer"),
        calls: Calls::parse(&options, &item.ident),
    };
    let fields = field::take(&mut item, Owner::Component, mistakes);
    if kind.calls.is_some() {
        refuse_state(&fields, "an async processor", "do that in a plain `#[processor]` before or after it", mistakes);
    }
    let listing = Listing::of_processor(&options, &item, &fields);
    Some(Component { item, fields, kind, listing })
}

pub(super) fn value_mapper(
    options: TokenStream,
    item: &TokenStream,
    mistakes: &Mistakes,
) -> Option<Component<ValueMapper>> {
    let mut item = item::parse_struct(VALUE_MAPPER.attribute, item, mistakes)?;
    let options = Options::parse(VALUE_MAPPER, options, mistakes);
    let kind = ValueMapper {
        input: options.required("input", &item.ident).unwrap_or_else(Type::from),
        output: options.required("output", &item.ident).unwrap_or_else(Type::from),
    };
    let fields = field::take(&mut item, Owner::Component, mistakes);
    refuse_state(&fields, "a value mapper", "make this a `#[processor]` with `keeps_key`", mistakes);
    Some(Component { item, fields, kind, listing: None })
}

/// Reports each `#[store]` and `#[output]` field.
pub(super) fn refuse_state(fields: &[Field], kind: &str, advice: &str, mistakes: &Mistakes) {
    for field in fields {
        let lacks = match field.source {
            Source::Store(_) => "has no stores",
            Source::Output => "writes to no topics",
            _ => continue,
        };
        mistakes.report(&field.ident, format!("{kind} {lacks}; {advice}"));
    }
}

impl Parse for RecordType {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        match item::ungrouped(&input.parse()?) {
            Type::Tuple(pair) if pair.elems.len() == 2 => {
                Ok(Self { key: pair.elems[0].clone(), value: pair.elems[1].clone() })
            }
            _ => Err(input.error("expected `(Key, Value)`")),
        }
    }
}

impl From<Hole> for RecordType {
    fn from(hole: Hole) -> Self {
        Self { key: hole.into(), value: hole.into() }
    }
}
