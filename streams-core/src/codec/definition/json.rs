//! An outline as a JSON Schema, of draft 7.

use serde_json::{Map, Value, json};

use super::{Named, Outline};
use crate::error::Result;

pub(in crate::codec) fn derive(outline: Outline) -> Result<Value> {
    let mut schema = schema(&outline, "#", &mut Vec::new());
    schema["$schema"] = json!("http://json-schema.org/draft-07/schema#");
    if let Outline::Record(named, _) | Outline::Enum(named, ..) | Outline::Union(named, _) = outline {
        schema["title"] = json!(named.name);
    }
    Ok(schema)
}

/// The types that are being defined, each with the pointer to its definition.
type Enclosing = Vec<(&'static str, String)>;

fn schema(outline: &Outline, at: &str, enclosing: &mut Enclosing) -> Value {
    let mut within = |step: &str, inner: &Outline| schema(inner, &format!("{at}/{step}"), enclosing);
    match outline {
        Outline::Boolean => json!({"type": "boolean"}),
        Outline::Int | Outline::Long | Outline::Time => json!({"type": "integer"}),
        Outline::Float | Outline::Double => json!({"type": "number"}),
        Outline::Text | Outline::Uuid => json!({"type": "string"}),
        Outline::Bytes => json!({"type": "array", "items": {"type": "integer"}}),
        Outline::Optional(inner) => json!({"anyOf": [{"type": "null"}, within("anyOf/1", inner)]}),
        Outline::List(item) => json!({"type": "array", "items": within("items", item)}),
        Outline::Map(value) => json!({"type": "object", "additionalProperties": within("additionalProperties", value)}),
        Outline::Enum(_, symbols, _) => json!({"type": "string", "enum": symbols}),
        Outline::Record(named, fields) => defining(*named, at, enclosing, |enclosing| {
            let fields = fields();
            let needed = fields.iter().filter(|it| it.default.is_none() && !matches!(it.outline, Outline::Optional(_)));
            let required = needed.map(|field| field.name).collect();
            object(fields.iter().map(|field| (field.name, &field.outline)), required, at, enclosing)
        }),
        Outline::Union(named, variants) => defining(*named, at, enclosing, |enclosing| {
            let branch = |(index, (name, outline)): (usize, (&str, Outline))| {
                object([(name, &outline)], vec![name], &format!("{at}/oneOf/{index}"), enclosing)
            };
            json!({"oneOf": Vec::from_iter(variants().into_iter().enumerate().map(branch))})
        }),
    }
}

fn defining(named: Named, at: &str, enclosing: &mut Enclosing, define: impl FnOnce(&mut Enclosing) -> Value) -> Value {
    if let Some((_, pointer)) = enclosing.iter().find(|(path, _)| *path == named.path) {
        return json!({"$ref": pointer});
    }
    enclosing.push((named.path, at.to_owned()));
    let schema = define(enclosing);
    enclosing.pop();
    schema
}

/// It is closed, or the registry would count a new optional field as an incompatible change.
fn object<'a>(
    fields: impl IntoIterator<Item = (&'a str, &'a Outline)>,
    required: Vec<&str>,
    at: &str,
    enclosing: &mut Enclosing,
) -> Value {
    let property = |(name, outline): (&str, &Outline)| {
        let step = name.replace('~', "~0").replace('/', "~1");
        (name.to_owned(), schema(outline, &format!("{at}/properties/{step}"), enclosing))
    };
    let properties: Map<_, _> = fields.into_iter().map(property).collect();
    json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
}
