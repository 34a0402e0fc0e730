//! What an instance says about itself.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::Serialize;

use super::Site;
use crate::cluster::Directory;
use crate::metrics::catalog::TASK_STATE;
use crate::metrics::{Incident, Sample, Snapshot};
use crate::runtime::State as Standing;
use crate::topology::Description;

#[derive(Serialize)]
struct Health<'a> {
    state: Standing,
    /// By the names that the user gave.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    processors: BTreeMap<&'a str, &'static str>,
}

impl Health<'_> {
    fn answer(self, is_well: bool) -> Response {
        (if is_well { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE }, Json(self)).into_response()
    }
}

pub(super) async fn live(State(site): State<Arc<Site>>) -> Response {
    let state = site.desk.view().state;
    Health { state, processors: BTreeMap::new() }.answer(!matches!(state, Standing::Stopped | Standing::Failed))
}

pub(super) async fn ready(State(site): State<Arc<Site>>) -> Response {
    let (view, blueprint) = (site.desk.view(), site.desk.blueprint());
    let snapshot = (view.state == Standing::Restoring).then(|| blueprint.metrics.snapshot());
    let is_restoring = |subtopology: usize| {
        let mut tasks = snapshot.iter().flat_map(Snapshot::samples).filter(|sample| sample.name == TASK_STATE.name);
        let prefix = format!("{subtopology}_");
        tasks.any(|it| it.labels["state"] == "restoring" && it.labels["task"].starts_with(&prefix))
    };
    let mut processors = BTreeMap::new();
    for (index, part) in blueprint.shape.subtopologies.iter().enumerate() {
        let is_here = |it: &Arc<Directory>| it.tasks[index].iter().any(|seat| seat.active == Some(it.me));
        let status = match view.state {
            Standing::Running | Standing::Restoring if !view.directory.as_ref().is_some_and(is_here) => "elsewhere",
            Standing::Restoring if is_restoring(index) => "restoring",
            Standing::Running | Standing::Restoring => "running",
            _ => "paused",
        };
        let names = part.nodes.iter().filter_map(|node| blueprint.shape.nodes[node.0].name.as_deref());
        processors.extend(names.map(|name| (name, status)));
    }
    Health { state: view.state, processors }.answer(view.state.is_ready())
}

pub(super) async fn metrics(State(site): State<Arc<Site>>) -> Response {
    metrics_text(&site.desk.blueprint().metrics.snapshot())
}

pub(crate) fn metrics_text(snapshot: &Snapshot) -> Response {
    ([(header::CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], snapshot.to_string()).into_response()
}

pub(super) async fn topology(State(site): State<Arc<Site>>) -> Response {
    let blueprint = site.desk.blueprint();
    Json(Description::new(&blueprint.settings.application_id, &blueprint.shape)).into_response()
}

pub(super) async fn settings(State(site): State<Arc<Site>>) -> Response {
    let blueprint = site.desk.blueprint();
    let shown = blueprint.given.shown(&blueprint.settings).into_iter();
    Json(BTreeMap::from_iter(shown.map(|(key, text)| (key, text.unwrap_or_else(|| "[hidden]".into()))))).into_response()
}

/// All that the live page asks for each second.
#[derive(Serialize)]
struct Status<'a> {
    state: Standing,
    plan: Option<&'a Directory>,
    queryable: Vec<&'a str>,
    errors: Vec<Incident>,
    metrics: Vec<&'a Sample>,
}

pub(super) async fn status(State(site): State<Arc<Site>>) -> Response {
    let (view, blueprint) = (site.desk.view(), site.desk.blueprint());
    let snapshot = blueprint.metrics.snapshot();
    Json(Status {
        state: view.state,
        plan: view.directory.as_deref(),
        queryable: (blueprint.served.keys().map(|&store| &*blueprint.shape.store(store).name))
            .chain(blueprint.shape.served_globals.keys().map(String::as_str))
            .collect(),
        errors: blueprint.metrics.recent_errors(),
        metrics: snapshot.samples().filter(|sample| !sample.labels.contains_key("le")).collect(),
    })
    .into_response()
}
