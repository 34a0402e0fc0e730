//! Apache Kafka, through librdkafka.
//!
//! This calls the C library itself, since the Rust wrapper adds allocations to each record and 100 ms to each
//! flush, and answers a rebalance before the workers can commit. All of the crate's `unsafe` is in this folder.

#![allow(unsafe_code)]

mod admin;
mod client;
mod courier;
mod cursor;
mod discovery;
mod epoch;
mod errors;
mod feed;
mod fetch;
mod group;
mod maintenance;
mod native;
mod offsets;
mod properties;
mod request;
mod security;
mod topics;
mod write;

use std::sync::{Arc, Mutex, Weak};
use std::task::Waker;

use self::admin::AdminClient;
use self::client::Client;
use super::{Admin, Broker, BrokerResult, Fetch, Group, Write};
use crate::config::Settings;

/// The process's current group client, through which writers without transactions commit.
type GroupClient = Arc<Mutex<Weak<Client>>>;

pub(crate) struct Kafka {
    settings: Settings,
    admin: Arc<AdminClient>,
    group: GroupClient,
}

impl Kafka {
    /// Connects. Only here is an unreachable cluster fatal: later, it is an outage to wait out.
    pub fn new(settings: &Settings) -> BrokerResult<Self> {
        Ok(Self {
            settings: settings.clone(),
            admin: Arc::new(AdminClient::connect(settings)?),
            group: GroupClient::default(),
        })
    }
}

impl Broker for Kafka {
    fn fetcher(&self, partitions: usize, waker: Waker) -> BrokerResult<Box<dyn Fetch>> {
        Ok(Box::new(fetch::Fetcher::new(&self.settings, partitions, waker)?))
    }

    fn writer(&self, transactional_id: Option<&str>) -> BrokerResult<Box<dyn Write>> {
        Ok(Box::new(write::Writer::new(&self.settings, transactional_id, self.group.clone())?))
    }

    fn group(&self, instance_id: Option<&str>, waker: Waker) -> BrokerResult<Box<dyn Group>> {
        Ok(Box::new(group::Member::new(instance_id, waker, self)?))
    }

    fn admin(&self) -> &dyn Admin {
        &*self.admin
    }
}
