//! The HTTP server's settings.

use std::net::SocketAddr;

use super::SettingsReader;

/// It holds a secret, so there is no `Debug`.
#[derive(Clone, Default)]
pub(crate) struct HttpSettings {
    /// `None` turns the server off.
    pub address: Option<SocketAddr>,
    pub token: Option<String>,
    /// `application.server`: where other instances reach this one, as `host:port`.
    pub advertised: Option<String>,
}

pub(super) fn read(reader: &mut SettingsReader) -> HttpSettings {
    let [address, token, advertised] = ["http.address", "http.token", "application.server"]
        .map(|key| reader.text(key).filter(|text| !text.is_empty()));
    let address = address.and_then(|text| {
        let advice = "expected an IP address and a port, such as `127.0.0.1:8080` or `0.0.0.0:8080`";
        text.parse::<SocketAddr>().inspect_err(|_| reader.refuse("http.address", advice)).ok()
    });
    if token.is_none() && address.is_some_and(|address| !address.ip().is_loopback()) {
        reader.refuse(
            "http.address",
            "other machines could read the stores there; set `http.token` too, or use `127.0.0.1`",
        );
    }
    if token.as_ref().is_some_and(|token| !token.bytes().all(|byte| byte.is_ascii_graphic())) {
        reader.refuse("http.token", "expected ASCII letters, digits and signs, with no spaces");
    }
    if advertised.as_deref().is_some_and(|text| !is_host_and_port(text)) {
        reader.refuse("application.server", "expected `host:port`");
    }
    HttpSettings { address, token, advertised }
}

fn is_host_and_port(text: &str) -> bool {
    let is_name =
        |host: &str| !host.is_empty() && host.chars().all(|it| it.is_ascii_alphanumeric() || "._-".contains(it));
    text.parse::<SocketAddr>().is_ok()
        || text.rsplit_once(':').is_some_and(|(host, port)| is_name(host) && port.parse::<u16>().is_ok())
}
