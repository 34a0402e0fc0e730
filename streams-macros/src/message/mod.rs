//! `#[message]`: serde's derives, a default codec, and the schema that the codec needs.

mod avro;
mod outline;
mod serde_names;

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use syn::punctuated::Punctuated;
use syn::{Attribute, Data, DeriveInput, Expr, Item, LitStr, Path, Token, parse_quote};

use self::outline::Outliner;
use self::serde_names::Serde;
use crate::bounds::Bounds;
use crate::item;
use crate::mistakes::{Mistakes, one_of};
use crate::options::{Grammar, Options};
use crate::paths::Paths;

const GRAMMAR: Grammar = Grammar {
    attribute: "message",
    forms: &[
        "json",
        "avro",
        "protobuf",
        "json_schema",
        "connect",
        "envelope",
        "name = \"com.shop.Order\"",
        "schema = include_str!(\"FILE\")",
    ],
};
const FORMATS: [(&str, Codec); 5] = [
    ("json", Codec::Json),
    ("avro", Codec::Avro),
    ("protobuf", Codec::Protobuf),
    ("json_schema", Codec::JsonSchema),
    ("connect", Codec::Connect),
];
const GIVE_SCHEMA: &str = "give the schema with `schema = include_str!(..)`";

/// Each is named as its type is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Codec {
    Json,
    Avro,
    Protobuf,
    JsonSchema,
    Connect,
    ConnectEnvelope,
}

struct Model {
    codec: Codec,
    name: Option<LitStr>,
    schema: Option<Expr>,
}

pub fn expand(options: TokenStream, item: TokenStream, mistakes: &Mistakes) -> TokenStream {
    let mut item: DeriveInput = match syn::parse2(item.clone()) {
        Ok(Item::Struct(item)) => item.into(),
        Ok(Item::Enum(item)) => item.into(),
        other => {
            item::misplaced(GRAMMAR.attribute, "a struct or an enum", other, mistakes);
            return item;
        }
    };
    let model = Model::parse(options, &item, mistakes);
    let derives = serde_derives(&item.attrs, mistakes);
    let owned = item::check_owned(&item.generics, mistakes);

    let Paths { root, private } = Paths::find();
    let private_text = private.to_string().replace(' ', "");
    let schema = model.schema_glue(&item, &private, mistakes);
    match model.codec {
        Codec::Avro => avro::adapt(&mut item, &private_text),
        Codec::Protobuf => derive_prost(&mut item, &private, &private_text),
        _ => {}
    }
    let serde = format!("{private_text}::serde");
    // The derives come first and serde's attribute last, since an attribute must follow the derive that reads it.
    item.attrs.insert(0, parse_quote!(#[derive(#(#private::serde::#derives),*)]));
    item.attrs.push(parse_quote!(#[serde(crate = #serde)]));
    // A Protobuf enum is only ever a field.
    if model.codec == Codec::Protobuf && matches!(item.data, Data::Enum(_)) {
        return quote!(#item);
    }
    let codec = format_ident!("{}", format!("{:?}", model.codec));
    let mut bounds = Bounds::of(&item.generics);
    bounds.require(quote!(#root::codec::#codec), quote!(#root::codec::Codec<Self>));
    let header = bounds.trait_impl(quote!(#root::codec::Message), &item.ident);
    let message = owned.then(|| {
        quote! {
            #header {
                const FORMAT: #root::codec::Format<Self> = #root::codec::Format::of::<#root::codec::#codec>();
            }
        }
    });
    quote!(#item #message #schema)
}

impl Model {
    /// After a mistake the codec is `Json`, which gives no further errors.
    fn parse(tokens: TokenStream, item: &DeriveInput, mistakes: &Mistakes) -> Self {
        let (is_empty, options) = (tokens.is_empty(), Options::parse(GRAMMAR, tokens, mistakes));
        let (name, schema) = (options.optional::<LitStr>("name"), options.optional::<Expr>("schema"));
        let has_others = name.is_some() || schema.is_some() || options.flag("envelope");
        let refuse = |message: &str| {
            mistakes.report(&item.ident, message);
            Self { codec: Codec::Json, name: None, schema: None }
        };
        let mut formats = FORMATS.into_iter().filter(|(flag, _)| options.flag(flag));
        let codec = match (formats.next(), formats.next()) {
            (Some((_, Codec::Connect)), None) if options.flag("envelope") => Codec::ConnectEnvelope,
            (Some(_), None) if options.flag("envelope") => {
                return refuse("only `connect` has an `envelope`; remove it");
            }
            (Some((_, codec)), None) => codec,
            (Some((one, _)), Some((other, _))) => {
                return refuse(&format!("a type has one default codec; remove `{one}` or `{other}`"));
            }
            (None, _) if is_empty || has_others => {
                return refuse(&format!("`#[message]` needs a format: {}", one_of(FORMATS.map(|(flag, _)| flag))));
            }
            (None, _) => Codec::Json,
        };
        match codec {
            Codec::Json | Codec::Connect if has_others => {
                refuse("this format has no schema; remove `name` and `schema`")
            }
            Codec::Json | Codec::Connect => Self { codec, name, schema },
            Codec::ConnectEnvelope if schema.is_some() => refuse("an envelope's schema is derived; remove `schema`"),
            Codec::Avro | Codec::JsonSchema if name.is_some() && schema.is_some() => {
                refuse("this schema holds its own name; remove `name`")
            }
            _ if !item.generics.params.is_empty() => refuse("a type with a schema cannot be generic; name its types"),
            _ => Self { codec, name, schema },
        }
    }

    fn schema_glue(&self, item: &DeriveInput, private: &TokenStream, mistakes: &Mistakes) -> Option<TokenStream> {
        let (ident, serde) = (&item.ident, Serde::of(&item.attrs));
        let name = self.name.as_ref().or(serde.text("rename")).map_or_else(|| ident.to_string(), LitStr::value);
        let given = |language: TokenStream, text| quote!(Text(#private::Language::#language, #text));
        let (source, outlined) = match (self.codec, &self.schema) {
            (Codec::Json | Codec::Connect, _) => return None,
            (Codec::Protobuf, None) => (quote!(Absent), None),
            (Codec::Protobuf, Some(text)) => (given(quote!(Protobuf), text), None),
            (Codec::Avro, Some(text)) => (given(quote!(Avro), text), None),
            (_, Some(text)) => (given(quote!(Json), text), None),
            (codec, None) => {
                let outline = Outliner { private, mistakes, has_bytes: codec == Codec::Avro }.outline(item, &name);
                let outlined = quote! {
                    #[automatically_derived]
                    impl #private::Outlined for #ident {
                        fn outline() -> #private::Outline {
                            #outline
                        }
                    }
                };
                (quote!(Derived(<#ident as #private::Outlined>::outline)), Some(outlined))
            }
        };
        Some(quote! {
            #outlined
            #[automatically_derived]
            impl #private::HasSchema for #ident {
                fn definition() -> &'static #private::Definition {
                    static __DEFINITION: #private::Definition = #private::Definition::new(#name, #private::Source::#source);
                    &__DEFINITION
                }
            }
        })
    }
}

/// Adds prost's derive for this kind of item, unless prost-build has written it.
fn derive_prost(item: &mut DeriveInput, private: &TokenStream, private_text: &str) {
    let derive = match &item.data {
        Data::Enum(data) if data.variants.iter().all(|variant| variant.fields.is_empty()) => "Enumeration",
        Data::Enum(_) => "Oneof",
        _ => "Message",
    };
    if !derives(&item.attrs).iter().any(|path| ends_with(path, derive)) {
        let (derive, prost) = (format_ident!("{derive}"), format!("{private_text}::prost"));
        item.attrs.insert(0, parse_quote!(#[derive(#private::prost::#derive)]));
        item.attrs.push(parse_quote!(#[prost(prost_path = #prost)]));
    }
}

fn derives(attributes: &[Attribute]) -> Vec<Path> {
    attributes
        .iter()
        .filter(|attribute| attribute.path().is_ident("derive"))
        .filter_map(|attribute| attribute.parse_args_with(Punctuated::<Path, Token![,]>::parse_terminated).ok())
        .flatten()
        .collect()
}

fn ends_with(path: &Path, name: &str) -> bool {
    path.segments.last().is_some_and(|last| last.ident == name)
}

/// The derives to add. One that the user has written too is reported, and left out so that the two do not clash.
fn serde_derives(attributes: &[Attribute], mistakes: &Mistakes) -> Vec<Ident> {
    let written = derives(attributes);
    let mut derives = vec![format_ident!("Serialize"), format_ident!("Deserialize")];
    let mut repeated = Vec::new();
    derives.retain(|derive| {
        let same = written.iter().find(|path| ends_with(path, &derive.to_string()));
        repeated.extend(same);
        same.is_none()
    });
    if !repeated.is_empty() {
        let message = "`#[message]` derives `Serialize` and `Deserialize` itself; remove them from this list";
        mistakes.report(quote!(#(#repeated)*), message);
    }
    derives
}
