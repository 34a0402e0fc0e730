//! From a new generation to its plan: report, make the plan if this member leads, and obey it.

use std::sync::Arc;
use std::time::Duration;

use super::{Coordinator, Phase, RETRY_DELAY, Round};
use crate::broker::BrokerResult;
use crate::cluster::records::{Control, Identity, Plan, Report};
use crate::cluster::{Directory, member, planner, report};
use crate::config::Guarantee;
use crate::time::Wake;

impl Coordinator {
    pub(super) fn negotiate(&mut self, uptime: Duration) -> BrokerResult<Wake> {
        // While this instance was out of the group, the application may have been reset.
        if self.standings.is_stale && matches!(self.phase, Phase::Planning(Round { has_reported: false, .. })) {
            self.survey()?;
        }
        let Phase::Planning(round) = &mut self.phase else { return Ok(Wake::Now) };
        let generation = round.member.generation;
        if uptime >= round.deadline {
            tracing::warn!(generation, "no plan arrived; starting another generation");
            return Ok(self.rebalance());
        }
        if !round.has_reported {
            let open = self.crew.open_tasks().map(|(_, warmth)| warmth);
            self.channel.publish(&Control::Report(Report {
                generation,
                member: Identity {
                    member_id: round.member.member_id.clone(),
                    instance: member::instance_name(&self.settings, &self.disk),
                    threads: self.settings.threads,
                    endpoint: self.endpoint.clone(),
                    shard: self.settings.shard.map(|shard| shard.index),
                },
                zone: report::zone(&self.settings),
                tags: self.settings.rack_tags.clone(),
                shard: self.settings.shard,
                subtopologies: self.standings.offers(&self.shape, &self.layout, &self.disk.offsets(), open),
            }))?;
            round.has_reported = true;
            return Ok(Wake::Now);
        }
        if round.owes_plan {
            if round.peers.is_empty() {
                round.peers = self.member.peers()?;
            }
            if round.peers.is_empty() {
                return Ok(Wake::At(uptime + RETRY_DELAY));
            }
            if let Some(reports) = round.peers.iter().map(|id| self.reports.get(&(generation, id.clone()))).collect() {
                // A write that fails may still arrive, and a generation must never have two plans.
                round.owes_plan = false;
                let plan = planner::plan(generation, reports, self.settings.standby_replicas);
                self.channel.publish(&Control::Plan(plan))?;
                return Ok(Wake::Now);
            }
        }
        Ok(Wake::At(round.deadline))
    }

    pub(super) fn obey(&mut self, plan: Plan) {
        let Phase::Planning(Round { member, .. }) = &self.phase else { return };
        let generation = member.generation;
        if plan.generation != generation {
            return;
        }
        let Some(share) = planner::share(&plan, &member.member_id, &self.shape) else { return };
        tracing::info!(
            generation,
            instances = plan.members.len(),
            active = share.active.len(),
            standby = share.standby.len(),
            "running a new plan"
        );
        self.crew.run(member, &self.layout, &share.active, &share.standby);
        self.directory = Directory::new(&plan, &member.member_id, &self.shape, &self.crew.orders).map(Arc::new);
        if self.settings.guarantee == Guarantee::ExactlyOnce {
            let departed = planner::departed_workers(&self.roster, &plan.members, &member.member_id);
            self.abandoned = departed.map(|(name, worker)| member::writer_id(&self.settings, name, worker)).collect();
        }
        self.roster = plan.members;
        self.reports.retain(|(reported, _), _| *reported > generation);
        self.standings.is_stale = false;
        self.standings.warm.retain(|task| share.standby.binary_search(task).is_ok());
        let tasks = share.active.iter().chain(&share.standby).copied().collect();
        self.phase = Phase::Running { generation, warming: share.warming, move_at: None, tasks };
    }
}
