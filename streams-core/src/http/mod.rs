//! The HTTP server: health, metrics, queries and the live page. It has a thread of its own.

mod access;
mod failure;
mod peers;
mod status;
mod stores;

use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use axum::Router;
use axum::http::header;
use axum::middleware::from_fn_with_state;
use axum::routing::{MethodRouter, get, post};
use axum::serve::ListenerExt;
use tokio::sync::oneshot;
use tracing::info;

pub(crate) use self::access::has_bearer;
pub(crate) use self::failure::Failure;
use self::peers::Peers;
pub(crate) use self::status::metrics_text;
use crate::error::Result;
use crate::runtime::Desk;

/// Should a store's text ever reach the page as markup, it could neither run nor load anything.
const PAGE_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; \
                           img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

const SCRIPT: &str = "text/javascript; charset=utf-8";

/// What every handler has.
struct Site {
    desk: Arc<Desk>,
    peers: Peers,
}

/// Dropping it closes the port.
pub(crate) struct Server {
    pub address: SocketAddr,
    running: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

impl Server {
    /// `None` unless `http.address` is set.
    pub fn start(desk: &Arc<Desk>) -> Result<Option<Self>> {
        let settings = &desk.blueprint().settings.http;
        let Some(wanted) = settings.address else { return Ok(None) };
        let listener = TcpListener::bind(wanted).map_err(|cause| unbound(wanted, &cause))?;
        let address = listener.local_addr()?;
        let endpoint = settings.advertised.clone().map_or_else(|| reachable(address), Ok)?;
        desk.endpoint.get_or_init(|| endpoint);
        desk.blueprint().served.keys().for_each(|&store| desk.blueprint().showcase.want(store));

        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        listener.set_nonblocking(true)?;
        let listener = {
            let _within = runtime.enter();
            tokio::net::TcpListener::from_std(listener)?
        };
        let site = Arc::new(Site { desk: desk.clone(), peers: Peers::new(settings)? });
        let (close, closed) = oneshot::channel();
        let thread = thread::Builder::new().name("http".into()).spawn(move || {
            // Without it, an answer written in two parts would wait for an acknowledgement.
            let listener = listener.tap_io(|connection| drop(connection.set_nodelay(true)));
            runtime.spawn(axum::serve(listener, routes(site)).into_future());
            runtime.block_on(closed).ok();
            runtime.shutdown_background();
        })?;
        info!("serving http://{address}/");
        Ok(Some(Self { address, running: Some((close, thread)) }))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if let Some((close, thread)) = self.running.take() {
            drop(close);
            thread.join().ok();
        }
    }
}

pub(crate) fn unbound(wanted: SocketAddr, cause: &std::io::Error) -> String {
    format!("cannot serve HTTP on {wanted}: {cause}; free it, or change `http.address`")
}

fn reachable(address: SocketAddr) -> Result<String> {
    if !address.ip().is_unspecified() {
        return Ok(address.to_string());
    }
    Ok(format!("{}:{}", hostname::get()?.to_string_lossy(), address.port()))
}

fn routes(site: Arc<Site>) -> Router {
    let guarded = Router::new()
        .route("/", asset("text/html; charset=utf-8", include_str!("page/index.html")))
        .route("/page.css", asset("text/css; charset=utf-8", include_str!("page/page.css")))
        .route("/page.js", asset(SCRIPT, include_str!("page/page.js")))
        .route("/elements.js", asset(SCRIPT, include_str!("page/elements.js")))
        .route("/graph.js", asset(SCRIPT, include_str!("page/graph.js")))
        .route("/query.js", asset(SCRIPT, include_str!("page/query.js")))
        .route("/status", get(status::status))
        .route("/settings", get(status::settings))
        .route("/stores/{name}", get(stores::query))
        .route(peers::PATH, post(peers::answer))
        .route_layer(from_fn_with_state(site.clone(), access::guard));
    Router::new()
        .route("/health/live", get(status::live))
        .route("/health/ready", get(status::ready))
        .route("/metrics", get(status::metrics))
        .route("/topology", get(status::topology))
        .merge(guarded)
        .with_state(site)
}

fn asset(kind: &'static str, text: &'static str) -> MethodRouter<Arc<Site>> {
    get(([(header::CONTENT_TYPE, kind), (header::CONTENT_SECURITY_POLICY, PAGE_POLICY)], text))
}
