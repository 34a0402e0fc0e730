//! The process's workers, as the coordinator sees them.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Assignment, Layout, Order, Warmth};
use crate::broker::Membership;
use crate::record::TaskId;

enum State {
    /// With these tasks open.
    Holding(Vec<Warmth>),
    Running,
    ToldToHold,
    ToldToStop,
    Ended,
}

pub(super) struct Crew {
    workers: Vec<State>,
    pub orders: Vec<(usize, Order)>,
}

impl Crew {
    pub fn new(threads: usize) -> Self {
        Self { workers: (0..threads).map(|_| State::Holding(Vec::new())).collect(), orders: Vec::new() }
    }

    pub fn is_holding(&self) -> bool {
        self.workers.iter().all(|state| matches!(state, State::Holding(_)))
    }

    pub fn has_ended(&self) -> bool {
        self.workers.iter().all(|state| matches!(state, State::Ended))
    }

    /// The tasks that holding workers have open, each with its worker.
    pub fn open_tasks(&self) -> impl Iterator<Item = (usize, &Warmth)> {
        self.workers.iter().enumerate().flat_map(|(worker, state)| {
            let tasks = if let State::Holding(tasks) = state { &tasks[..] } else { &[] };
            tasks.iter().map(move |warmth| (worker, warmth))
        })
    }

    pub fn hold(&mut self, lost: bool) {
        for (worker, state) in self.workers.iter_mut().enumerate().filter(|(_, it)| matches!(it, State::Running)) {
            *state = State::ToldToHold;
            self.orders.push((worker, Order::Hold { lost }));
        }
    }

    pub fn stop(&mut self) {
        for (worker, state) in self.workers.iter_mut().enumerate() {
            if !matches!(state, State::ToldToStop | State::Ended) {
                *state = State::ToldToStop;
                self.orders.push((worker, Order::Stop));
            }
        }
    }

    pub fn held(&mut self, worker: usize, tasks: Vec<Warmth>) {
        if matches!(self.workers[worker], State::ToldToHold) {
            self.workers[worker] = State::Holding(tasks);
        }
    }

    pub fn ended(&mut self, worker: usize) {
        self.workers[worker] = State::Ended;
    }

    /// Shares the process's tasks between its workers, which must all be holding.
    pub fn run(&mut self, member: &Membership, layout: &Arc<Layout>, active: &[TaskId], standby: &[TaskId]) {
        let open = self.open_tasks().map(|(worker, warmth)| (warmth.task, worker)).collect();
        let mut shares = deal(active, &open, vec![Vec::new(); self.workers.len()]);
        let actives: Vec<_> = shares.iter().map(Vec::len).collect();
        // A standby runs where it is once promoted, so it is dealt as though it ran already.
        shares = deal(standby, &open, shares);
        for (worker, (mut active, count)) in shares.into_iter().zip(actives).enumerate() {
            let standby = active.split_off(count);
            self.workers[worker] = State::Running;
            let assignment = Assignment { member: member.clone(), layout: layout.clone(), active, standby };
            self.orders.push((worker, Order::Run(assignment)));
        }
    }
}

/// Adds each task to the share of the worker that has it open, else of the one with fewest of its sub-topology.
fn deal(tasks: &[TaskId], open: &BTreeMap<TaskId, usize>, mut shares: Vec<Vec<TaskId>>) -> Vec<Vec<TaskId>> {
    let (kept, new): (Vec<TaskId>, Vec<_>) = tasks.iter().partition(|task| open.contains_key(task));
    for task in kept {
        shares[open[&task]].push(task);
    }
    for siblings in new.chunk_by(|a, b| a.subtopology == b.subtopology) {
        let alike = |share: &Vec<TaskId>| share.iter().filter(|it| it.subtopology == siblings[0].subtopology).count();
        let mut counts: Vec<_> = shares.iter().map(alike).collect();
        for &task in siblings {
            if let Some(worker) = (0..shares.len()).min_by_key(|&worker| (counts[worker], shares[worker].len())) {
                shares[worker].push(task);
                counts[worker] += 1;
            }
        }
    }
    shares
}
