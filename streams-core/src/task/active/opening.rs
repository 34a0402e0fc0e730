//! Building a task on its restored state, and starting its operators.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::task::Waker;

use super::Task;
use crate::broker::Fetch;
use crate::cluster::Layout;
use crate::component::Scope;
use crate::config::Guarantee;
use crate::error::Error;
use crate::record::TaskId;
use crate::store::Shard;
use crate::task::inputs::Input;
use crate::task::relay::Relay;
use crate::task::watermark::Timekeeper;
use crate::task::{Claim, Errands, Fault, Replica, Services, Transaction, catch_panic};
use crate::time::{Now, Wake};
use crate::topology::{Assembly, StoreId};

impl Task {
    /// Builds the operators on restored state. [`Task::start`] must follow.
    pub fn open(
        id: TaskId,
        services: &Services,
        layout: &Layout,
        claim: Claim,
        replica: Replica,
        fetch: &mut dyn Fetch,
        now: Now,
    ) -> Result<Self, Fault> {
        let mut shards = replica.into_shards(now)?;
        refuse_state_without_offsets(services, &claim, &shards)?;
        let starts = claim.starts(services)?;
        let topics = claim.partitions.iter().map(|partition| partition.topic.clone()).collect();
        let scope = Rc::new(Scope::new(id.partition, topics, services.verify, &services.blueprint.metrics));
        scope.wall.set(now.wall);
        scope.time.record.set(now.wall);
        claim.resume_clocks(&scope)?;

        let mut assembly =
            Assembly::new(scope.clone(), &services.executor, &services.disk, &services.blueprint, &mut shards);
        let mut inputs = Vec::new();
        for (partition, start) in claim.partitions.iter().zip(&starts) {
            let readers = catch_panic(|| services.blueprint.readers(&partition.topic, &mut assembly))??;
            let internal = services.blueprint.shape.is_repartition(&partition.topic);
            let (feed, wait) = (fetch.open(partition, start.offset)?, services.blueprint.settings.input_wait);
            inputs.push(Input::new(partition.clone(), feed, readers, internal, wait, &scope));
        }
        let shape = &services.blueprint.shape;
        let relay = Relay::new(shape, layout, &shape.subtopologies[id.subtopology], &inputs);
        let timekeeper = Timekeeper::new(id, &services.blueprint, layout, &inputs, &mut assembly, now)?;
        let timed = assembly.link_watermarks(shape, &shape.subtopologies[id.subtopology]);
        let errands =
            Errands { all: assembly.take_errands(), executor: services.executor.clone(), waker: Waker::noop().clone() };
        let (operators, parts) = assembly.finish();
        let settled = starts.iter().map(|start| start.offset).collect();
        let touched = starts.iter().any(|start| start.chosen);
        let services = services.clone();
        Ok(Self {
            id,
            services,
            scope,
            inputs,
            relay,
            operators,
            timed,
            errands,
            was_crowded: false,
            flushed: 0,
            timekeeper,
            next_tick: Wake::Never,
            parts,
            shards,
            claim,
            settled,
            touched,
            sweeping: true,
            logged: vec![],
            idle_since: now.uptime,
            safeguard: None,
        })
    }

    /// `waker` is woken whenever an async call or an emitter can go on.
    pub fn start(&mut self, waker: Waker, out: &mut Transaction) -> Result<(), Fault> {
        self.errands.waker = waker;
        let (sent, restored) = (out.sent, self.scope.restored_deadlines.borrow().clone());
        self.guarded(|task| {
            Ok(task.operators.iter().rev().try_for_each(|operator| operator.borrow_mut().start(out))?)
        })?;
        // A new wall-clock deadline is committed too, or frequent restarts would put it off for ever.
        let new_deadlines = *self.scope.wall_deadlines.borrow() != restored;
        self.touched |= out.sent != sent || new_deadlines || self.shards.values().any(Shard::is_dirty);
        self.touched |= self.has_unfinished_errands();
        Ok(())
    }
}

/// Reading the inputs again from their start would count everything twice.
fn refuse_state_without_offsets(
    services: &Services,
    claim: &Claim,
    shards: &BTreeMap<StoreId, Shard>,
) -> Result<(), Fault> {
    let blueprint = &services.blueprint;
    // At least once, a crash before the first commit leaves just this.
    if blueprint.settings.guarantee == Guarantee::AtLeastOnce || claim.committed.iter().any(Option::is_some) {
        return Ok(());
    }
    for (store, shard) in shards {
        let spec = blueprint.shape.store(*store);
        if spec.changelog.is_some() && !shard.is_blank() {
            claim.confirm(services)?;
            return Err(Fault::Fatal(Error::from(format!(
                "the store `{}` has state, but {} has no committed offset: the group's offsets were deleted or have \
                 expired. Set them with Kafka's `kafka-consumer-groups --reset-offsets` to keep the state, or start \
                 afresh with the `reset` command",
                spec.name, claim.partitions[0]
            ))));
        }
    }
    Ok(())
}
