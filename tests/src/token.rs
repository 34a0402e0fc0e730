//! Tokens for a broker with Kafka's default validator, which checks everything but a signature.

use std::time::SystemTime;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;

/// An unsigned JSON Web Token.
pub fn unsigned_token(user: &str, expires: SystemTime) -> String {
    let expires = expires.duration_since(SystemTime::UNIX_EPOCH).unwrap().as_secs_f64();
    let claims = format!(r#"{{"sub":"{user}","exp":{expires:.3}}}"#);
    format!("{}.{}.", URL_SAFE_NO_PAD.encode(r#"{"alg":"none"}"#), URL_SAFE_NO_PAD.encode(claims))
}
