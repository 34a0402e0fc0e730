//! The differences between two schemas that would give a wrong value, and not an error.

use std::collections::BTreeSet;

use serde_avro_fast::schema::{RegularType, SchemaKey, SchemaMut, SchemaNode};
use serde_json::Value;

use super::brief;
use crate::codec::connect::units::other_unit;
use crate::error::Result;

/// A writer's schema, for [`check`] only. Debezium names a time's unit in `connect.name`, which the parser drops, so
/// that becomes a logical type.
pub(super) fn with_connect_units(text: &str, references: &[String]) -> Result<SchemaMut> {
    fn mark(json: &mut Value) {
        match json {
            Value::Array(items) => items.iter_mut().for_each(mark),
            Value::Object(members) => {
                members.values_mut().for_each(mark);
                if let Some(unit) = members.get("connect.name").and_then(Value::as_str).and_then(other_unit) {
                    members.insert("logicalType".to_owned(), Value::String(format!("time-{unit}")));
                }
            }
            _ => {}
        }
    }
    let marked = |text: &str| -> Result<String> {
        let mut json: Value = serde_json::from_str(text)?;
        mark(&mut json);
        Ok(json.to_string())
    };
    let references = references.iter().map(|text| marked(text)).collect::<Result<Vec<_>>>()?;
    SchemaMut::from_schemata(&marked(text)?, &references).map_err(brief)
}

/// Fails if a type with the schema `ours` would misread what was written with `theirs`.
pub(super) fn check(ours: &SchemaMut, theirs: &SchemaMut) -> Result<()> {
    let (mut unvisited, mut seen) = (vec![(SchemaKey::root(), SchemaKey::root(), "value")], BTreeSet::new());
    while let Some((our_key, their_key, field)) = unvisited.pop() {
        if !seen.insert((our_key, their_key)) {
            continue;
        }
        let (our, their) = (&ours[our_key], &theirs[their_key]);
        match (&our.type_, &their.type_) {
            // The decoder would give the branch's name as the symbol, and `#[serde(other)]` takes any.
            (RegularType::Enum(_), RegularType::Union(_)) => {
                return Err(format!("its `{field}` is a union, so the type's must be an `Option`").into());
            }
            (RegularType::Union(_), _) | (_, RegularType::Union(_)) => {
                let (our_branches, their_branches) = (branches(ours, our_key), branches(theirs, their_key));
                for &our_branch in &our_branches {
                    for &their_branch in &their_branches {
                        if our_branches.len() == 1 || name(&ours[our_branch]) == name(&theirs[their_branch]) {
                            unvisited.push((our_branch, their_branch, field));
                        }
                    }
                }
            }
            (RegularType::Array(our), RegularType::Array(their)) => unvisited.push((our.items, their.items, field)),
            (RegularType::Map(our), RegularType::Map(their)) => unvisited.push((our.values, their.values, field)),
            (RegularType::Record(our), RegularType::Record(their)) => {
                for wanted in &our.fields {
                    if let Some(written) = their.fields.iter().find(|it| it.name == wanted.name) {
                        unvisited.push((wanted.type_, written.type_, wanted.name.as_str()));
                    }
                }
            }
            _ => {
                if let (Some(wanted), Some(written)) = (time_unit(our), time_unit(their))
                    && wanted != written
                {
                    let problem = format!("its `{field}` is in {written}, and the type's is in {wanted}");
                    return Err(format!("{problem}; read it as a plain `i64`, and convert that").into());
                }
            }
        }
    }
    Ok(())
}

/// What a value can be, other than null.
fn branches(schema: &SchemaMut, key: SchemaKey) -> Vec<SchemaKey> {
    let RegularType::Union(choice) = &schema[key].type_ else { return vec![key] };
    choice.variants.iter().copied().filter(|&branch| !matches!(schema[branch].type_, RegularType::Null)).collect()
}

fn name(node: &SchemaNode) -> Option<&str> {
    Some(node.type_.name()?.fully_qualified_name())
}

fn time_unit(node: &SchemaNode) -> Option<&str> {
    match node.logical_type.as_ref()?.as_str() {
        "date" => Some("days"),
        other => other.rsplit_once('-').filter(|(kind, _)| kind.contains("time")).map(|(_, unit)| unit),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MILLIS: &str = r#"{"type": "long", "logicalType": "timestamp-millis"}"#;
    const MICROS: &str = r#"{"type": "long", "logicalType": "timestamp-micros"}"#;
    const ENUM: &str = r#"{"type": "enum", "name": "E", "symbols": ["A"]}"#;

    fn verdict(ours: &str, theirs: &str) -> String {
        let record = |field: &str| -> SchemaMut {
            let fields = format!(r#"[{{"name": "f", "type": {field}}}, {{"name": "next", "type": ["null", "R"]}}]"#);
            let text = format!(r#"{{"type": "record", "name": "R", "fields": {fields}}}"#);
            with_connect_units(&text, &[]).unwrap()
        };
        check(&record(ours), &record(theirs)).err().map(|error| error.to_string()).unwrap_or_default()
    }

    fn optional(schema: &str) -> String {
        format!(r#"["null", {schema}]"#)
    }

    #[test]
    fn a_time_is_never_read_in_another_unit() {
        assert!(verdict(MILLIS, MICROS).contains("its `f` is in micros, and the type's is in millis"));
        assert!(verdict(&optional(MILLIS), &optional(MICROS)).contains("in micros"));
        assert!(verdict(MILLIS, r#"{"type": "int", "logicalType": "date"}"#).contains("in days"));
        assert_eq!([verdict(MILLIS, MILLIS), verdict(MILLIS, r#""long""#), verdict(r#""long""#, MICROS)], [""; 3]);
    }

    #[test]
    fn debeziums_names_tell_the_unit() {
        let named = |name: &str| optional(&format!(r#"{{"type": "long", "connect.name": "io.debezium.time.{name}"}}"#));
        for (name, unit) in [("MicroTimestamp", "in micros"), ("NanoTimestamp", "in nanos"), ("Date", "in days")] {
            assert!(verdict(MILLIS, &named(name)).contains(unit));
            assert_eq!(verdict(r#""long""#, &named(name)), "");
        }
        assert_eq!(verdict(MILLIS, &named("Timestamp")), "");
    }

    #[test]
    fn a_nullable_enum_needs_an_option() {
        assert!(verdict(ENUM, &optional(ENUM)).contains("must be an `Option`"));
        assert_eq!([verdict(&optional(ENUM), &optional(ENUM)), verdict(&optional(ENUM), ENUM)], [""; 2]);
    }
}
