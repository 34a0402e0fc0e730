//! HTTP to whichever of the registry's servers answers.

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde::Deserialize;
use serde::de::DeserializeOwned;
use ureq::http::{Method, Request};
use ureq::tls::{Certificate, ClientCert, PemItem, PrivateKey, RootCerts, TlsConfig, TlsProvider, parse_pem};

use super::api::Failure;
use crate::config::RegistrySettings;
use crate::error::{Error, Result};

const JSON: &str = "application/vnd.schemaregistry.v1+json";

pub(super) struct Http {
    agent: ureq::Agent,
    urls: Vec<String>,
    authorization: Option<String>,
    /// The server that last answered.
    current: AtomicUsize,
}

#[derive(Default, Deserialize)]
struct Complaint {
    error_code: Option<u32>,
    message: Option<String>,
}

impl Http {
    pub fn new(settings: &RegistrySettings) -> Result<Self> {
        let roots = settings.authorities.as_deref().map(certificates).transpose()?;
        let identity = settings.identity.as_ref().map(|(chain, key)| -> Result<_> {
            Ok(ClientCert::new_with_certs(&certificates(chain)?, private_key(key)?))
        });
        let tls = TlsConfig::builder()
            .provider(TlsProvider::NativeTls)
            .root_certs(roots.map_or(RootCerts::PlatformVerifier, |roots| RootCerts::new_with_certs(&roots)))
            .client_cert(identity.transpose()?);
        // As in Java, the login goes to the named servers only.
        let config = ureq::Agent::config_builder().proxy(None).max_redirects(0).http_status_as_error(false);
        let agent = config.timeout_global(Some(settings.timeout)).tls_config(tls.build()).build().into();
        Ok(Self {
            agent,
            urls: settings.urls.clone(),
            authorization: settings.authorization.clone(),
            current: 0.into(),
        })
    }

    /// With a body it is a POST.
    pub fn call<T: DeserializeOwned>(&self, path: &str, body: Option<&str>) -> Result<T, Failure> {
        let (first, mut tried) = (self.current.load(Ordering::Relaxed), 0);
        loop {
            let server = (first + tried) % self.urls.len();
            tried += 1;
            match self.call_one(&self.urls[server], path, body) {
                Err(failure) if failure.is_outage() && tried < self.urls.len() => {}
                outcome => {
                    self.current.store(server, Ordering::Relaxed);
                    return outcome;
                }
            }
        }
    }

    fn call_one<T: DeserializeOwned>(&self, url: &str, path: &str, body: Option<&str>) -> Result<T, Failure> {
        let url = url.to_owned();
        let (status, answer) = match self.exchange(&format!("{url}{path}"), body) {
            Ok(answered) => answered,
            Err(cause @ (ureq::Error::NativeTls(_) | ureq::Error::Tls(_) | ureq::Error::Der(_))) => {
                return Err(Failure::Tls { url, cause: cause.to_string() });
            }
            Err(cause) => return Err(Failure::Unreachable { url, cause: cause.to_string() }),
        };
        let foreign = || "that is not a registry's answer; see `schema.registry.url`".to_owned();
        match status {
            200 => serde_json::from_slice(&answer).map_err(|_| Failure::Status {
                url,
                status,
                code: None,
                message: foreign(),
            }),
            401 => Err(Failure::Login { url }),
            _ => {
                let Complaint { error_code, message } = serde_json::from_slice(&answer).unwrap_or_default();
                Err(Failure::Status { url, status, code: error_code, message: message.unwrap_or_else(foreign) })
            }
        }
    }

    fn exchange(&self, url: &str, body: Option<&str>) -> Result<(u16, Vec<u8>), ureq::Error> {
        let mut request = Request::builder().uri(url).header("accept", format!("{JSON}, application/json"));
        if let Some(authorization) = &self.authorization {
            request = request.header("authorization", authorization);
        }
        let mut response = match body {
            Some(body) => self.agent.run(request.method(Method::POST).header("content-type", JSON).body(body)?),
            None => self.agent.run(request.body(())?),
        }?;
        Ok((response.status().as_u16(), response.body_mut().read_to_vec()?))
    }
}

/// A byte order mark would hide the first block.
fn read_pem(path: &Path) -> Result<String> {
    let read = |file| std::io::read_to_string(encoding_rs_io::DecodeReaderBytes::new(file));
    let text = std::fs::File::open(path).and_then(read);
    let text = text.map_err(|error| Error::from(error).context(format_args!("cannot read {}", path.display())))?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

fn certificates(path: &Path) -> Result<Vec<Certificate<'static>>> {
    let certificate = |item| if let Ok(PemItem::Certificate(certificate)) = item { Some(certificate) } else { None };
    let found: Vec<_> =
        parse_pem(read_pem(path)?.as_bytes()).take_while(Result::is_ok).filter_map(certificate).collect();
    if found.is_empty() { Err(format!("{} holds no PEM certificate", path.display()).into()) } else { Ok(found) }
}

fn private_key(path: &Path) -> Result<PrivateKey<'static>> {
    let pem = read_pem(path)?;
    let key = PrivateKey::from_pem(pem.as_bytes()).ok().filter(|_| pem.contains("-----BEGIN PRIVATE KEY-----"));
    key.ok_or_else(|| {
        format!("{} holds no unencrypted PKCS #8 key; `openssl pkcs8 -topk8 -nocrypt` makes one", path.display()).into()
    })
}
