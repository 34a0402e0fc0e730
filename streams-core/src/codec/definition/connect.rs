//! An outline as the schema in Kafka Connect's envelope.

use serde_json::{Value, json};

use super::Outline;
use crate::error::Result;

pub(in crate::codec) fn derive(outline: &Outline) -> Result<Value> {
    schema(outline, &[])
}

fn schema(outline: &Outline, enclosing: &[&str]) -> Result<Value> {
    Ok(match outline {
        Outline::Boolean => json!({"type": "boolean"}),
        Outline::Int => json!({"type": "int32"}),
        Outline::Long => json!({"type": "int64"}),
        Outline::Float => json!({"type": "float"}),
        Outline::Double => json!({"type": "double"}),
        Outline::Text | Outline::Uuid | Outline::Enum(..) => json!({"type": "string"}),
        // serde writes them as numbers, not in Base64.
        Outline::Bytes => json!({"type": "array", "items": {"type": "int16"}}),
        Outline::Time => json!({"type": "int64", "name": "org.apache.kafka.connect.data.Timestamp", "version": 1}),
        Outline::Optional(inner) => {
            let mut schema = schema(inner, enclosing)?;
            schema["optional"] = json!(true);
            schema
        }
        Outline::List(item) => json!({"type": "array", "items": schema(item, enclosing)?}),
        Outline::Map(value) => json!({"type": "map", "keys": {"type": "string"}, "values": schema(value, enclosing)?}),
        Outline::Record(named, _) if enclosing.contains(&named.path) => {
            return Err(format!("`{}` holds itself, which Kafka Connect has no schema for", named.path).into());
        }
        Outline::Record(named, fields) => {
            let (enclosing, mut schemas) = ([enclosing, &[named.path]].concat(), Vec::new());
            for field in fields() {
                let mut schema = schema(&field.outline, &enclosing)?;
                schema["field"] = json!(field.name);
                schemas.push(schema);
            }
            json!({"type": "struct", "name": named.name, "fields": schemas})
        }
        Outline::Union(named, _) => {
            return Err(
                format!("the variants of `{}` hold values, which Kafka Connect has no schema for", named.path).into()
            );
        }
    })
}
