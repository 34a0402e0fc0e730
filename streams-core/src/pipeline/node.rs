//! The pipelines that one process runs, each as an application of its own. Every method may block.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tracing::{error, info};

use super::plan::Plan;
use super::refusal::{Code, Refusal};
use crate::app::Streams;
use crate::config::Config;
use crate::error::Result;
use crate::metrics::lock;
use crate::runtime::{Desk, State};
use crate::time::{millis, secs};
use crate::topology::Blueprint;

const MOST_PIPELINES: usize = 64;
/// How long a start is watched for a failure. One that takes longer, such as a long restore, counts as done.
const WATCH: Duration = secs(30);

#[derive(Clone)]
struct Member {
    plan: Arc<Plan>,
    streams: Streams,
}

pub(super) struct Node {
    /// What every pipeline gets.
    config: Config,
    /// The names in it that only a pipeline with that component gets.
    for_components: BTreeSet<String>,
    /// Of each pipeline's `application.id`.
    prefix: String,
    members: Mutex<BTreeMap<String, Member>>,
    /// Held through each change, so that a slow one does not hold up a look at `members`. True after `close`.
    is_closed: Mutex<bool>,
}

impl Node {
    pub fn new(config: Config, for_components: BTreeSet<String>, application_id: Option<String>) -> Self {
        // The node has the port.
        let config = config.set("http.address", "");
        let prefix = application_id.map_or_else(String::new, |id| id + "-");
        Self { config, for_components, prefix, members: Mutex::default(), is_closed: Mutex::new(false) }
    }

    /// By id.
    pub fn desks(&self) -> Vec<(String, Arc<Desk>)> {
        lock(&self.members).iter().map(|(id, member)| (id.clone(), member.streams.desk().clone())).collect()
    }

    /// Starts a pipeline. With `may_replace`, one of the same id is drained first, and is put back if this one fails.
    pub fn start(&self, plan: Plan, may_replace: bool) -> Result<(), Refusal> {
        let is_closed = lock(&self.is_closed);
        if *is_closed {
            return Err(Code::TechnicalError.because("the process is stopping"));
        }
        let (id, old) = (plan.id.clone(), lock(&self.members).get(&plan.id).cloned());
        if old.is_some() && !may_replace {
            return Err(Code::NonUniquePipelineId.because(format!("there is a pipeline `{id}`; PUT replaces it")));
        }
        let blueprint = self.compile(&plan)?;
        self.check_room(&id, &blueprint.settings.application_id)?;
        if let Some(old) = &old {
            close(&id, old.streams.clone()).ok();
        }
        self.launch(Arc::new(plan), blueprint).inspect_err(|_| {
            let Some(Member { plan, .. }) = old else { return };
            if let Err(refusal) = self.compile(&plan).and_then(|blueprint| self.launch(plan, blueprint)) {
                error!("pipeline `{id}` cannot be put back: {refusal}");
            }
        })
    }

    /// Drains a pipeline, and forgets it. Its offsets and its topics stay.
    pub fn stop(&self, id: &str) -> Result<(), Refusal> {
        let _changing = lock(&self.is_closed);
        let member = lock(&self.members).get(id).cloned();
        let member = member.ok_or_else(|| Code::UnknownPipelineId.because("no pipeline has that id"))?;
        let had_failed = member.streams.desk().view().state == State::Failed;
        let outcome = close(id, member.streams);
        lock(&self.members).remove(id);
        outcome.or_else(|error| if had_failed { Ok(()) } else { Err(Code::TechnicalError.because(error)) })
    }

    /// Drains them all at once, and gives the first failure.
    pub fn close(&self) -> Result<()> {
        *lock(&self.is_closed) = true;
        let members = lock(&self.members).clone();
        members.values().for_each(|member| member.streams.stop());
        Vec::from_iter(members.into_iter().map(|(id, member)| close(&id, member.streams))).into_iter().collect()
    }

    fn compile(&self, plan: &Plan) -> Result<Arc<Blueprint>, Refusal> {
        let application_id = format!("{}{}", self.prefix, plan.application_id(&self.config));
        let is_its = |name: &str| plan.steps.iter().any(|step| name.starts_with(&format!("{}.", step.id)));
        let config = self.config.clone().without(|name| self.for_components.contains(name) && !is_its(name));
        plan.compile(config.set("application.id", application_id))
    }

    fn check_room(&self, id: &str, application_id: &str) -> Result<(), Refusal> {
        let others = Vec::from_iter(self.desks().into_iter().filter(|(other, _)| other != id));
        if others.len() >= MOST_PIPELINES {
            return Err(Code::LimitExceeded.because(format!("a process runs at most {MOST_PIPELINES} pipelines")));
        }
        match others.iter().find(|(_, desk)| desk.blueprint().settings.application_id == application_id) {
            Some((other, _)) => Err(Code::NonUniquePipelineId
                .because(format!("pipeline `{other}` has the consumer group `{application_id}`; choose another"))),
            None => Ok(()),
        }
    }

    fn launch(&self, plan: Arc<Plan>, blueprint: Arc<Blueprint>) -> Result<(), Refusal> {
        let streams = Streams::run(blueprint).map_err(|error| Code::PipelineInitializationFailed.because(error))?;
        let deadline = Instant::now() + WATCH;
        while !streams.is_ready() && Instant::now() < deadline {
            if let Some(failure) = streams.desk().failure() {
                return Err(Code::PipelineInitializationFailed.because(failure));
            }
            std::thread::sleep(millis(10));
        }
        info!("pipeline `{}` has started", plan.id);
        lock(&self.members).insert(plan.id.clone(), Member { plan, streams });
        Ok(())
    }
}

fn close(id: &str, streams: Streams) -> Result<()> {
    streams.close().map_err(|error| format!("pipeline `{id}` failed: {error}")).inspect_err(|why| error!("{why}"))?;
    info!("pipeline `{id}` has stopped");
    Ok(())
}
