//! A process's handle on its group.

use std::task::Waker;

use super::group::{Client, Coordinator};
use super::{Connection, Embedded};
use crate::broker::{BrokerResult, Group, GroupEvent};

pub(super) struct Member {
    broker: Embedded,
    group: usize,
    client: u64,
    leave: bool,
}

impl Member {
    pub fn new(connection: &Connection, instance_id: Option<&str>, waker: Waker) -> Self {
        let mut cluster = connection.broker.lock();
        let client = cluster.next_id();
        let state = Client::new(connection.process, instance_id, connection.timeouts, waker);
        cluster.groups[connection.group].connect(client, state);
        Self { broker: connection.broker.clone(), group: connection.group, client, leave: false }
    }

    fn change(&self, change: impl FnOnce(&mut Coordinator)) {
        self.broker.lock().change_group(self.group, |group, _| change(group));
    }
}

impl Group for Member {
    fn subscribe(&mut self, topics: &[&str]) -> BrokerResult<()> {
        self.change(|group| group.client(self.client).subscribe(topics));
        Ok(())
    }

    fn poll(&mut self) -> BrokerResult<Option<GroupEvent>> {
        Ok(self.broker.lock().groups[self.group].client(self.client).events.pop_front())
    }

    fn release(&mut self) -> BrokerResult<()> {
        self.change(|group| group.client(self.client).release());
        Ok(())
    }

    fn members(&mut self) -> BrokerResult<Vec<String>> {
        Ok(self.broker.lock().groups[self.group].members())
    }

    fn close(mut self: Box<Self>, leave: bool) {
        self.leave = leave;
    }
}

impl Drop for Member {
    fn drop(&mut self) {
        self.broker.lock().change_group(self.group, |group, now| group.disconnect(self.client, self.leave, now));
    }
}
