//! An outline as an Avro schema.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{Field, Named, Outline};
use crate::error::Result;

pub(in crate::codec) fn derive(outline: Outline) -> Result<Value> {
    Defined::default().schema(&outline, "")
}

/// The Rust type of each full name so far. Avro defines a name once, and refers to it after that.
#[derive(Default)]
struct Defined(BTreeMap<String, &'static str>);

impl Defined {
    fn schema(&mut self, outline: &Outline, namespace: &str) -> Result<Value> {
        Ok(match outline {
            Outline::Boolean => json!("boolean"),
            Outline::Int => json!("int"),
            Outline::Long => json!("long"),
            Outline::Float => json!("float"),
            Outline::Double => json!("double"),
            Outline::Text => json!("string"),
            Outline::Bytes => json!("bytes"),
            Outline::Uuid => json!({"type": "string", "logicalType": "uuid"}),
            Outline::Time => json!({"type": "long", "logicalType": "timestamp-millis"}),
            Outline::Optional(inner) => match self.schema(inner, namespace)? {
                Value::Array(branches) if branches.contains(&json!("null")) => {
                    return Err("Avro has one null, so it cannot hold an `Option` of an `Option`".into());
                }
                Value::Array(branches) => [json!("null")].into_iter().chain(branches).collect(),
                schema => json!(["null", schema]),
            },
            Outline::List(item) => json!({"type": "array", "items": self.schema(item, namespace)?}),
            Outline::Map(value) => json!({"type": "map", "values": self.schema(value, namespace)?}),
            Outline::Record(named, fields) => self.named(*named, namespace, |defined, namespace| {
                let fields: Result<Vec<_>> = fields().iter().map(|field| defined.field(field, namespace)).collect();
                Ok(json!({"type": "record", "fields": fields?}))
            })?,
            Outline::Enum(named, symbols, other) => self.named(*named, namespace, |_, _| {
                Ok(with_default(json!({"type": "enum", "symbols": symbols}), other.map(Value::from)))
            })?,
            Outline::Union(named, variants) => {
                let branch = |(variant, outline): (&str, Outline)| {
                    match branch_name(&outline, namespace) {
                    Some(name) if name == variant => self.schema(&outline, namespace),
                    Some(name) => Err(format!(
                        "a variant is named after what it holds; add `#[serde(rename = \"{name}\")]` to `{}::{variant}`",
                        named.path
                    )
                    .into()),
                    None => Err(format!("`{}::{variant}` would put one Avro union in another", named.path).into()),
                }
                };
                variants().into_iter().map(branch).collect::<Result<_>>()?
            }
        })
    }

    fn named(
        &mut self,
        named: Named,
        namespace: &str,
        define: impl FnOnce(&mut Self, &str) -> Result<Value>,
    ) -> Result<Value> {
        let full = full_name(named, namespace);
        match self.0.insert(full.clone(), named.path) {
            Some(path) if path == named.path => Ok(json!(full)),
            Some(path) => {
                Err(format!("`{path}` and `{}` are both named `{full}`; give one another `name =`", named.path).into())
            }
            None => {
                let (namespace, name) = full.rsplit_once('.').unwrap_or(("", &full));
                let mut schema = define(self, namespace)?;
                schema["name"] = json!(name);
                if !namespace.is_empty() {
                    schema["namespace"] = json!(namespace);
                }
                Ok(schema)
            }
        }
    }

    fn field(&mut self, field: &Field, namespace: &str) -> Result<Value> {
        let schema = json!({"name": field.name, "type": self.schema(&field.outline, namespace)?});
        // A union's default must be of its first branch, and bytes are written as text.
        let default = match (&field.outline, &field.default) {
            (Outline::Optional(_), None | Some(Value::Null)) => Some(Value::Null),
            (Outline::Optional(_) | Outline::Union(..), _) => None,
            (Outline::Bytes, Some(Value::Array(bytes))) => bytes
                .iter()
                .map(|byte| char::from_u32(byte.as_u64()? as u32))
                .collect::<Option<String>>()
                .map(Value::from),
            (_, default) => default.clone(),
        };
        Ok(with_default(schema, default))
    }
}

fn with_default(mut schema: Value, default: Option<Value>) -> Value {
    if let Some(default) = default {
        schema["default"] = default;
    }
    schema
}

/// A name without a namespace takes that of the record around it.
fn full_name(Named { name, .. }: Named, namespace: &str) -> String {
    if name.contains('.') || namespace.is_empty() { name.to_owned() } else { format!("{namespace}.{name}") }
}

/// The name by which the decoder tells serde which branch of a union it has met.
fn branch_name(outline: &Outline, namespace: &str) -> Option<String> {
    let name = match outline {
        Outline::Boolean => "Boolean",
        Outline::Int => "Int",
        Outline::Long => "Long",
        Outline::Float => "Float",
        Outline::Double => "Double",
        Outline::Text => "String",
        Outline::Bytes => "Bytes",
        Outline::Uuid => "Uuid",
        Outline::Time => "TimestampMillis",
        Outline::List(_) => "Array",
        Outline::Map(_) => "Map",
        Outline::Record(named, _) | Outline::Enum(named, ..) => return Some(full_name(*named, namespace)),
        Outline::Optional(_) | Outline::Union(..) => return None,
    };
    Some(name.to_owned())
}
