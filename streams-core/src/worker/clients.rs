//! A worker's clients, each made when it is first needed.

use std::task::Waker;

use crate::broker::{BrokerResult, Fetch};
use crate::cluster::{Layout, transactional_id};
use crate::config::Guarantee;
use crate::task::{Services, Transaction};

pub(super) struct Clients {
    worker: usize,
    services: Services,
    pub waker: Waker,
    transaction: Option<Transaction>,
    inputs: Option<Box<dyn Fetch>>,
    /// Apart from the inputs' client, so that neither waits behind the other's long poll.
    changelogs: Option<Box<dyn Fetch>>,
}

impl Clients {
    pub fn new(worker: usize, services: Services, waker: Waker) -> Self {
        Self { worker, services, waker, transaction: None, inputs: None, changelogs: None }
    }

    pub fn transaction(&mut self) -> BrokerResult<&mut Transaction> {
        match &mut self.transaction {
            Some(transaction) => Ok(transaction),
            empty => {
                let Services { blueprint, broker, disk, .. } = &self.services;
                let transactional = blueprint.settings.guarantee == Guarantee::ExactlyOnce;
                let id = transactional.then(|| transactional_id(&blueprint.settings, disk, self.worker));
                let writer = broker.writer(id.as_deref())?;
                Ok(empty.insert(Transaction::new(writer, blueprint.shape.clone(), self.worker, &blueprint.metrics)))
            }
        }
    }

    pub fn inputs(&mut self, layout: &Layout) -> BrokerResult<&mut dyn Fetch> {
        let partitions = layout.source_topics(&self.services.blueprint.shape).iter().map(|(_, count)| count).sum();
        fetcher(&mut self.inputs, &self.services, partitions, &self.waker)
    }

    pub fn changelogs(&mut self, layout: &Layout) -> BrokerResult<&mut dyn Fetch> {
        let parts = self.services.blueprint.shape.subtopologies.iter();
        let partitions = parts.map(|part| layout.partitions[part.sources[0].0] * part.stores.len() as i32).sum();
        fetcher(&mut self.changelogs, &self.services, partitions, &self.waker)
    }

    pub fn poll(&mut self) -> BrokerResult<()> {
        self.inputs.iter_mut().chain(&mut self.changelogs).try_for_each(|fetch| fetch.poll())?;
        self.transaction.as_mut().map_or(Ok(()), Transaction::poll)
    }

    /// Brings the metrics up to date, and returns how many records the writer has queued.
    pub fn report(&self) -> usize {
        self.transaction.as_ref().map_or(0, Transaction::report)
    }

    pub fn forget_topics(&mut self) {
        self.transaction.iter_mut().for_each(Transaction::forget_topics);
    }

    pub fn abort(&mut self) {
        self.transaction.take().into_iter().for_each(Transaction::abort);
    }
}

/// Sized for a worker's share of `partitions`, were this the only instance.
fn fetcher<'a>(
    slot: &'a mut Option<Box<dyn Fetch>>,
    services: &Services,
    partitions: i32,
    waker: &Waker,
) -> BrokerResult<&'a mut dyn Fetch> {
    let share = (partitions.max(1) as usize).div_ceil(services.blueprint.settings.threads);
    match slot {
        Some(fetch) => Ok(&mut **fetch),
        empty => Ok(&mut **empty.insert(services.broker.fetcher(share, waker.clone())?)),
    }
}
