//! Where every task is, by the last plan: what queries are routed by.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;

use super::records::Plan;
use super::{Order, planner};
use crate::record::TaskId;
use crate::topology::Shape;

#[derive(Debug, Serialize)]
pub(crate) struct Directory {
    pub generation: i32,
    pub instances: Vec<Instance>,
    /// This instance's index.
    pub me: usize,
    /// By sub-topology and partition.
    pub tasks: Vec<Vec<Seat>>,
    /// The worker of each of this instance's tasks, active or not.
    #[serde(skip)]
    pub workers: BTreeMap<TaskId, usize>,
}

#[derive(Debug, Serialize)]
pub(crate) struct Instance {
    pub name: String,
    /// Where it serves HTTP, as `host:port`.
    pub endpoint: Option<String>,
    pub shard: Option<usize>,
}

/// Indexes into [`Directory::instances`].
#[derive(Debug, Serialize)]
pub(crate) struct Seat {
    pub active: Option<usize>,
    pub standbys: Vec<usize>,
}

impl Directory {
    /// `orders` have just told the workers their shares of `plan`.
    pub(super) fn new(plan: &Plan, member_id: &str, shape: &Shape, orders: &[(usize, Order)]) -> Option<Self> {
        let instances = plan.members.iter().map(|member| Instance {
            name: member.instance.clone(),
            endpoint: member.endpoint.clone(),
            shard: member.shard,
        });
        let tasks = shape.subtopologies.iter().map(|part| {
            let sources = planner::source_names(shape, part);
            let placed = plan.subtopologies.iter().filter(|it| it.sources == sources).flat_map(|it| &it.tasks);
            placed
                .map(|it| Seat {
                    active: it.active,
                    standbys: it.standbys.iter().copied().chain(it.successor).collect(),
                })
                .collect()
        });
        let mut workers = BTreeMap::new();
        for (worker, order) in orders {
            if let Order::Run(share) = order {
                workers.extend(share.active.iter().chain(&share.standby).map(|&task| (task, *worker)));
            }
        }
        let me = plan.members.iter().position(|member| member.member_id == member_id)?;
        Some(Self { generation: plan.generation, instances: instances.collect(), me, tasks: tasks.collect(), workers })
    }

    pub fn seat(&self, task: TaskId) -> &Seat {
        &self.tasks[task.subtopology][task.partition as usize]
    }
}

impl fmt::Display for Instance {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.shard {
            Some(shard) => write!(f, "shard {shard}")?,
            None => write!(f, "instance {}", self.name)?,
        }
        self.endpoint.iter().try_for_each(|endpoint| write!(f, " at {endpoint}"))
    }
}
