use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use super::nesting::LIMIT;
use super::*;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Item {
    name: String,
    size: Option<u32>,
}

fn encode<T: Serialize + DeserializeOwned>(value: &T) -> Result<String> {
    let mut bytes = Vec::new();
    Json::encode(value, &mut bytes)?;
    Ok(String::from_utf8(bytes)?)
}

fn decode<T: Serialize + DeserializeOwned>(json: impl AsRef<[u8]>) -> Result<T> {
    Json::decode(json.as_ref())
}

fn nested(depth: usize) -> String {
    "[".repeat(depth) + &"]".repeat(depth)
}

#[test]
fn it_is_compact_and_keeps_the_order_of_fields() -> Result<()> {
    let item = Item { name: "São \"P\"\n".into(), size: None };
    assert_eq!(encode(&item)?, r#"{"name":"São \"P\"\n","size":null}"#);
    assert_eq!(decode::<Item>(r#" {"other": [1, {}], "name": "S\u00e3o \"P\"\n"} "#)?, item);
    Ok(())
}

#[test]
fn nesting_is_accepted_up_to_the_limit() -> Result<()> {
    for padding in 0..70 {
        let spaces = " ".repeat(padding);
        assert_eq!(encode(&decode::<Value>(format!("{spaces}{}", nested(LIMIT)))?)?, nested(LIMIT));
        assert!(decode::<Value>(format!("{spaces}{}", nested(LIMIT + 1))).is_err());
    }
    assert!(encode(&Value::Array(vec![decode(nested(LIMIT))?])).is_err());
    Ok(())
}

#[test]
fn deep_nesting_is_refused_even_in_a_skipped_field() {
    for deep in [nested(1_000_000), r#"{"a":"#.repeat(1_000_000)] {
        let error = decode::<Item>(format!(r#"{{"name":"","skipped":{deep}}}"#)).unwrap_err();
        assert_eq!(error.to_string(), "the JSON is nested more than 128 levels deep");
    }
}

#[test]
fn brackets_in_strings_neither_count_nor_overflow_the_stack() -> Result<()> {
    let item = Item { name: "\"[{".repeat(1000), size: None };
    assert_eq!(decode::<Item>(encode(&item)?)?, item);
    let disguised = r#"["]","#.repeat(1_000_000);
    assert!(decode::<Value>(&disguised).is_err());
    assert!(decode::<Item>(format!(r#"{{"skipped":{disguised}"#)).is_err());
    Ok(())
}

#[test]
fn floats_that_json_cannot_hold_are_refused() -> Result<()> {
    assert_eq!(encode(&f32::NAN).unwrap_err().to_string(), "JSON cannot hold the number NaN");
    assert!(encode(&BTreeMap::from([(1, vec![(0, Some(f64::NEG_INFINITY))])])).is_err());
    assert!(decode::<f64>("1e999").is_err());
    assert_eq!(encode(&(None::<f64>, 1.5))?, "[null,1.5]");
    Ok(())
}

#[test]
fn floats_come_back_bit_for_bit() -> Result<()> {
    let mut random = fastrand::Rng::with_seed(1);
    let edges = [0.0, -0.0, f64::MAX, f64::MIN_POSITIVE, 5e-324, 0.1 + 0.2].map(f64::to_bits);
    for bits in edges.into_iter().chain(std::iter::repeat_with(|| random.u64(..)).take(5000)) {
        let (wide, narrow) = (f64::from_bits(bits), f32::from_bits((bits >> 32) as u32));
        if wide.is_finite() && narrow.is_finite() {
            let back: (f64, f32) = decode(encode(&(wide, narrow))?)?;
            assert_eq!((back.0.to_bits(), back.1.to_bits()), (bits, narrow.to_bits()));
        }
    }
    Ok(())
}

#[test]
fn an_error_is_one_short_line() {
    let long = format!(r#"{{"name":"","size":"{}"}}"#, "é\\n".repeat(1000));
    for (json, expected) in [
        (&br#"{"name":"a",}"#[..], "invalid JSON at byte 13"),
        (br#"{"name":"a"} {}"#, "trailing characters"),
        (br#"{"name":"a","skipped":tru}"#, "invalid JSON"),
        (b"{\"name\":\"a\",\"skipped\":\"\xff\"}", "UTF-8"),
        (br#"{"size":1}"#, "missing field `name`"),
        (b"", "EOF"),
        (long.as_bytes(), "..., expected u32"),
    ] {
        let message = decode::<Item>(json).unwrap_err().to_string();
        assert!(message.contains(expected) && message.len() < 120 && !message.contains('\n'), "{message}");
    }
}
