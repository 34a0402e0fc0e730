//! Who may read the stores, the settings and the page.

use std::net::IpAddr;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::header::{AUTHORIZATION, CACHE_CONTROL, HOST, WWW_AUTHENTICATE, X_CONTENT_TYPE_OPTIONS};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use base64::prelude::*;
use subtle::ConstantTimeEq;

use super::Site;
use super::failure::Failure;

/// Without a token the server is on loopback, since the settings refuse anything else.
pub(super) async fn guard(State(site): State<Arc<Site>>, request: Request, next: Next) -> Response {
    let headers = request.headers();
    match &site.desk.blueprint().settings.http.token {
        Some(token) if !(has_bearer(headers, token) || has_password(headers, token)) => {
            let advice = "send `http.token` as `Authorization: Bearer TOKEN`, or as the password in a browser";
            let challenge = [(WWW_AUTHENTICATE, r#"Basic realm="The password is http.token""#)];
            (challenge, Failure::new(StatusCode::UNAUTHORIZED, advice)).into_response()
        }
        None if !names_this_machine(headers, &site) => {
            let advice = "without `http.token`, the host in the URL must be `localhost` or a loopback address";
            Failure::new(StatusCode::FORBIDDEN, advice).into_response()
        }
        _ => ([(CACHE_CONTROL, "no-store"), (X_CONTENT_TYPE_OPTIONS, "nosniff")], next.run(request).await)
            .into_response(),
    }
}

/// The only proof that will do for a request that changes something: no other site can make a browser send it.
pub(crate) fn has_bearer(headers: &HeaderMap, token: &str) -> bool {
    credentials(headers, "Bearer").is_some_and(|given| given.as_bytes().ct_eq(token.as_bytes()).into())
}

/// With any user name.
fn has_password(headers: &HeaderMap, token: &str) -> bool {
    let login = credentials(headers, "Basic").and_then(|login| BASE64_STANDARD.decode(login).ok()).unwrap_or_default();
    login.splitn(2, |&byte| byte == b':').nth(1).is_some_and(|given| given.ct_eq(token.as_bytes()).into())
}

fn credentials<'a>(headers: &'a HeaderMap, scheme: &str) -> Option<&'a str> {
    let (given, credentials) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    given.eq_ignore_ascii_case(scheme).then_some(credentials.trim())
}

/// A web site can point its own name at loopback, and so have a visitor's browser read from this server.
fn names_this_machine(headers: &HeaderMap, site: &Site) -> bool {
    let Some(Ok(authority)) = headers.get(HOST).map(|host| Authority::try_from(host.as_bytes())) else { return false };
    let host = authority.host().trim_matches(['[', ']']);
    host.eq_ignore_ascii_case("localhost")
        || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
        || site.desk.endpoint.get().is_some_and(|endpoint| authority == **endpoint)
}
