//! Between a topic's bytes and the JSON that `local` reads and prints.

use std::borrow::Cow;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;

use super::{Codec, Json, Notation};
use crate::error::Result;

impl Notation {
    /// The value's own JSON.
    pub(super) const fn through_serde<C: Codec<T>, T: serde::Serialize + serde::de::DeserializeOwned>() -> Self {
        Self::Converted {
            to_json: |bytes| Ok(serde_json::to_string(&C::decode(bytes)?)?),
            from_json: |json| {
                let mut bytes = Vec::new();
                C::encode(&Json::decode(json.as_bytes())?, &mut bytes).map(|()| bytes)
            },
        }
    }
}

/// The bytes for a line of `--input`.
pub(crate) fn from_line(notation: Notation, line: &[u8]) -> Result<Cow<'_, [u8]>> {
    match notation {
        Notation::Json if matches!(line.trim_ascii(), b"{" | b"[") => {
            Err("each line must hold a whole JSON value; `jq -c .` joins the lines, and `jq -c '.[]'` splits a list"
                .into())
        }
        Notation::Json | Notation::Text | Notation::Bytes => Ok(line.into()),
        Notation::Converted { from_json, .. } => Ok(from_json(str::from_utf8(line)?)?.into()),
    }
}

/// The bytes for a key or a value of `--records` that is not null.
pub(crate) fn from_json(notation: Notation, json: &str) -> Result<Cow<'_, [u8]>> {
    let string = || -> Result<String> { Json::decode(json.as_bytes()) };
    Ok(match notation {
        Notation::Json => json.as_bytes().into(),
        Notation::Text => string()?.into_bytes().into(),
        Notation::Bytes => BASE64.decode(string()?).map_err(|_| "its bytes must be written in Base64")?.into(),
        Notation::Converted { from_json, .. } => from_json(json)?.into(),
    })
}

/// Appends JSON, on one line.
pub(crate) fn to_json(notation: Notation, bytes: Option<&[u8]>, out: &mut Vec<u8>) -> Result<()> {
    // In valid JSON, a line break can only be white space.
    let mut on_one_line = |json: &[u8]| {
        out.extend(json.iter().map(|&byte| if matches!(byte, b'\n' | b'\r') { b' ' } else { byte }));
    };
    match (notation, bytes) {
        (_, None) => on_one_line(b"null"),
        (Notation::Json, Some(bytes)) => on_one_line(bytes),
        (Notation::Converted { to_json, .. }, Some(bytes)) => on_one_line(to_json(bytes)?.as_bytes()),
        (Notation::Text, Some(bytes)) => sonic_rs::to_writer(out, str::from_utf8(bytes)?)?,
        (Notation::Bytes, Some(bytes)) => sonic_rs::to_writer(out, &BASE64.encode(bytes))?,
    }
    Ok(())
}
