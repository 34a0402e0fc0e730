//! A task's async processors and emitters, together.

use std::cell::RefCell;
use std::rc::Rc;
use std::task::{Context, Waker};

use crate::executor::Executor;
use crate::topology::Errand;

pub(crate) struct Errands {
    /// In graph order.
    pub(super) all: Vec<Rc<RefCell<dyn Errand>>>,
    pub(super) executor: Executor,
    /// The worker's.
    pub(super) waker: Waker,
}

impl Errands {
    pub fn are_finished(&self) -> bool {
        self.all.iter().all(|errand| errand.borrow().unfinished() == 0)
    }

    pub fn have_met_outage(&self) -> bool {
        self.all.iter().any(|errand| errand.borrow().has_met_outage())
    }

    pub fn poll_all(&self) {
        self.all.iter().for_each(|errand| self.poll(errand));
    }

    pub(super) fn poll(&self, errand: &RefCell<dyn Errand>) {
        self.executor.within(|| errand.borrow_mut().poll(&mut Context::from_waker(&self.waker)));
    }

    /// Takes those that are unfinished away from their task, which must then be dropped.
    pub(super) fn abandon(&mut self) -> Self {
        let all = Vec::from_iter(self.all.drain(..).filter(|errand| errand.borrow().unfinished() > 0));
        all.iter().for_each(|errand| errand.borrow_mut().abandon());
        Self { all, executor: self.executor.clone(), waker: self.waker.clone() }
    }
}
