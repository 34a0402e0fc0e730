//! The `/pipelines` interface. It changes what runs, so it takes only the token as a bearer, even on loopback.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::rejection::BytesRejection;
use axum::extract::{DefaultBodyLimit, Path, Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde::Serialize;

use super::definition::{LARGEST, too_large};
use super::node::Node;
use super::plan::Plan;
use super::refusal::{Code, Refusal};
use crate::http::{Failure, has_bearer, metrics_text};
use crate::metrics::Snapshot;
use crate::runtime::State as Standing;

type Shared = State<Arc<Node>>;
type Body = Result<Bytes, BytesRejection>;

pub(super) fn routes(node: Arc<Node>, token: Arc<str>) -> Router {
    Router::new()
        .route("/pipelines", post(create))
        // One route, so that a pipeline can be called `list`.
        .route("/pipelines/{id}", get(list).put(replace).delete(remove))
        .layer(DefaultBodyLimit::max(LARGEST))
        .route_layer(from_fn_with_state(token, guard))
        .route("/health/live", get(async || StatusCode::OK))
        .route("/health/ready", get(ready))
        .route("/metrics", get(metrics))
        .with_state(node)
}

async fn guard(State(token): State<Arc<str>>, request: Request, next: Next) -> Response {
    if has_bearer(request.headers(), &token) {
        return next.run(request).await;
    }
    let failure = Failure::new(StatusCode::UNAUTHORIZED, "send `http.token` as `Authorization: Bearer TOKEN`");
    ([(header::WWW_AUTHENTICATE, "Bearer")], failure).into_response()
}

/// SPQR's answer to a change.
#[derive(Serialize)]
struct Answer {
    pid: String,
    state: Code,
    msg: String,
}

impl IntoResponse for Answer {
    fn into_response(self) -> Response {
        let status = match self.state {
            Code::Ok => StatusCode::OK,
            Code::UnknownPipelineId => StatusCode::NOT_FOUND,
            Code::NonUniquePipelineId => StatusCode::CONFLICT,
            Code::TechnicalError => StatusCode::INTERNAL_SERVER_ERROR,
            _ => StatusCode::BAD_REQUEST,
        };
        (status, Json(self)).into_response()
    }
}

/// On a thread that may block, where it is finished even if the client leaves. `work` may learn the id.
async fn change(mut pid: String, work: impl FnOnce(&mut String) -> Result<(), Refusal> + Send + 'static) -> Answer {
    let done = tokio::task::spawn_blocking(move || (work(&mut pid), pid)).await;
    match done.unwrap_or_else(|panic| (Err(Code::TechnicalError.because(panic)), String::new())) {
        (Ok(()), pid) => Answer { pid, state: Code::Ok, msg: String::new() },
        (Err(Refusal { code, why }), pid) => Answer { pid, state: code, msg: why },
    }
}

fn read(body: Body) -> Result<Plan, Refusal> {
    match body {
        Ok(json) => Plan::read(&json),
        Err(refused) if refused.status() == StatusCode::PAYLOAD_TOO_LARGE => Err(too_large()),
        Err(refused) => Err(Code::InvalidJson.because(refused)),
    }
}

async fn create(State(node): Shared, body: Body) -> Answer {
    change(String::new(), move |pid| {
        let plan = read(body)?;
        pid.clone_from(&plan.id);
        node.start(plan, false)
    })
    .await
}

async fn replace(State(node): Shared, Path(id): Path<String>, body: Body) -> Answer {
    change(id.trim().to_lowercase(), move |pid| match read(body)? {
        plan if plan.id == *pid => node.start(plan, true),
        plan => Err(Code::PipelineInitializationFailed.because(format!("the JSON has another id, `{}`", plan.id))),
    })
    .await
}

async fn remove(State(node): Shared, Path(id): Path<String>) -> Answer {
    change(id.trim().to_lowercase(), move |pid| node.stop(pid)).await
}

/// The pipelines' JSON is left out, since settings can hold secrets.
#[derive(Serialize)]
struct List {
    node: String,
    pids: Vec<String>,
    pipelines: BTreeMap<String, Status>,
}

#[derive(Serialize)]
struct Status {
    state: Standing,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

async fn list(State(node): Shared, Path(id): Path<String>) -> Result<Json<List>, Failure> {
    if id != "list" {
        return Err(Failure::new(StatusCode::NOT_FOUND, "`/pipelines/list` shows the pipelines"));
    }
    let desks = node.desks().into_iter();
    let pipelines =
        BTreeMap::from_iter(desks.map(|(id, desk)| (id, Status { state: desk.view().state, error: desk.failure() })));
    let node = hostname::get().map_err(Failure::internal)?.to_string_lossy().into_owned();
    Ok(Json(List { node, pids: pipelines.keys().cloned().collect(), pipelines }))
}

async fn ready(State(node): Shared) -> StatusCode {
    let are_running = node.desks().iter().all(|(_, desk)| desk.view().state == Standing::Running);
    if are_running { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE }
}

async fn metrics(State(node): Shared) -> Response {
    let mut all = Snapshot::default();
    for (id, desk) in node.desks() {
        all.absorb(desk.blueprint().metrics.snapshot(), "pipeline", &id);
    }
    metrics_text(&all)
}
