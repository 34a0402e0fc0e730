//! Bearer tokens for SASL OAUTHBEARER, and where they come from.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde::Deserialize;

use crate::error::Result;
use crate::time::{Timestamp, millis, secs};

/// A token that claims to last for ever is replaced daily.
const LONGEST_USE: Duration = secs(86_400);

/// A bearer token, and when it expires. It is never printed.
#[derive(Clone)]
pub struct Token {
    pub(crate) value: String,
    pub(crate) expires: Timestamp,
}

impl Token {
    /// A token of any kind.
    pub fn new(value: impl Into<String>, expires: impl Into<Timestamp>) -> Self {
        Self { value: value.into(), expires: expires.into() }
    }

    /// A JSON Web Token, which expires when its `exp` claim says. The broker checks its signature.
    pub fn jwt(value: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Claims {
            exp: f64,
        }

        let value = value.trim();
        let claims = value.split('.').nth(1).and_then(|part| URL_SAFE_NO_PAD.decode(part.trim_end_matches('=')).ok());
        // The parser's own message could quote the token.
        let claims: Option<Claims> = claims.and_then(|json| serde_json::from_slice(&json).ok());
        let claims = claims.ok_or("the token is not a JSON Web Token with an `exp` claim")?;
        Ok(Self::new(value, Timestamp((claims.exp * 1e3) as i64)))
    }
}

impl fmt::Debug for Token {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Token").field("expires", &self.expires).finish_non_exhaustive()
    }
}

/// Supplies all of a process's Kafka clients with tokens. Return it from
/// [`Topology::token_source`](crate::Topology::token_source).
///
/// ```
/// use streams_core::{Token, TokenSource};
///
/// let source = TokenSource::new(|| Token::jwt(&std::fs::read_to_string("/run/secrets/kafka")?));
/// ```
#[derive(Clone)]
pub struct TokenSource(Arc<Mutex<Cache>>);

struct Cache {
    fetch: Box<dyn FnMut() -> Result<Token> + Send>,
    /// With the time at which to replace it.
    held: Option<(Token, Timestamp)>,
}

impl TokenSource {
    /// `fetch` is called at the start, and again half way through each token's life. It may block, but should have a
    /// time-out. If it fails later on, that is logged, and it is tried again while the last token lasts.
    pub fn new(fetch: impl FnMut() -> Result<Token> + Send + 'static) -> Self {
        Self(Arc::new(Mutex::new(Cache { fetch: Box::new(fetch), held: None })))
    }

    /// A JSON Web Token in a file that something else keeps fresh.
    pub(super) fn file(path: PathBuf) -> Self {
        Self::new(move || {
            let token = std::fs::read_to_string(&path).map_err(Into::into).and_then(|text| Token::jwt(&text));
            token.map_err(|error| error.context("the file in `sasl.oauthbearer.token.endpoint.url`"))
        })
    }

    /// A token that has not expired, and the time at which to ask again.
    pub(crate) fn current(&self, clock: impl Fn() -> SystemTime) -> Result<(Token, Timestamp)> {
        let mut cache = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(held) = cache.held.as_ref().filter(|(_, stale)| Timestamp::from(clock()) < *stale) {
            return Ok(held.clone());
        }
        let fetched = catch_unwind(AssertUnwindSafe(&mut cache.fetch)).unwrap_or_else(|_| Err("it panicked".into()));
        let now = Timestamp::from(clock());
        let token = match (fetched.and_then(|token| usable(token, now)), &cache.held) {
            (Ok(token), _) => token,
            (Err(error), Some((last, _))) if now < last.expires => {
                tracing::warn!("the token source failed, so the last token stays in use: {error}");
                last.clone()
            }
            (Err(error), _) => return Err(error.context("the token source failed")),
        };
        let stale = now + (token.expires.since(now) / 2).clamp(millis(1), LONGEST_USE);
        Ok(cache.held.insert((token, stale)).clone())
    }
}

fn usable(token: Token, now: Timestamp) -> Result<Token> {
    // librdkafka's own refusal would print the token.
    if token.value.is_empty() || !token.value.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err("its token is empty, or has spaces or characters outside ASCII".into());
    }
    if token.expires <= now {
        let age = now.since(token.expires).as_secs();
        return Err(format!("its token expired {age} s ago; check the token's time, and this machine's clock").into());
    }
    Ok(token)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(source: &TokenSource, second: u64) -> Result<String> {
        source.current(|| SystemTime::UNIX_EPOCH + secs(second)).map(|(token, _)| token.value)
    }

    #[test]
    fn a_token_is_shared_for_half_its_life_and_outlasts_an_outage_of_its_source() -> Result<()> {
        let token = |value, second: i64| Ok(Token::new(value, Timestamp(second * 1000)));
        let mut answers = vec![token("a", 100), Err("down".into()), token("b", 200), Err("down".into())].into_iter();
        let source = TokenSource::new(move || answers.next().expect("no more calls"));
        for (second, expected) in [(0, "a"), (49, "a"), (50, "a"), (74, "a"), (75, "b")] {
            assert_eq!(at(&source, second)?, expected);
        }
        assert_eq!(at(&source, 200).unwrap_err().to_string(), "the token source failed: down");
        assert!(at(&source, 201).unwrap_err().to_string().contains("panicked"));
        Ok(())
    }

    #[test]
    fn a_bad_token_is_refused_without_being_shown() {
        for (value, expires, why) in [("hunter2é", 9000, "outside ASCII"), ("hunter2", 1000, "expired 4 s ago")] {
            let source = TokenSource::new(move || Ok(Token::new(value, Timestamp(expires))));
            let message = at(&source, 5).unwrap_err().to_string();
            assert!(message.contains(why) && !message.contains("hunter2"), "{message}");
        }
        let claims = URL_SAFE_NO_PAD.encode(r#"{"exp":"hunter2"}"#);
        assert!(!format!("{:?}", Token::jwt(&format!("e30.{claims}.")).unwrap_err()).contains("hunter2"));
        assert!(!format!("{:?}", Token::new("hunter2", Timestamp(0))).contains("hunter2"));
    }
}
