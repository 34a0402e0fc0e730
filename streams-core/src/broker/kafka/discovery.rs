//! Finding out what another program has left in the cluster.

use std::collections::BTreeMap;

use c::rd_kafka_admin_op_t as Operation;
use rdkafka::bindings as c;
use rdkafka::error::RDKafkaErrorCode as Code;

use super::native::{array, text};
use super::request::Request;
use super::{Kafka, offsets};
use crate::broker::{BrokerResult, Committed};
use crate::record::Partition;

impl Kafka {
    /// Every group of consumers that this user may describe.
    pub fn group_names(&self) -> BrokerResult<Vec<String>> {
        let request = Request::new(&self.admin.client()?, Operation::RD_KAFKA_ADMIN_OP_LISTCONSUMERGROUPS);
        // SAFETY: all that is read belongs to `answer`.
        unsafe {
            c::rd_kafka_ListConsumerGroups(request.client, request.options.get(), request.answers.get());
            let answer = request.answer().map_err(|failure| failure.while_asking("list the groups"))?;
            let groups = array(|len| c::rd_kafka_ListConsumerGroups_result_valid(answer.get(), len));
            Ok(groups.iter().map(|&group| text(c::rd_kafka_ConsumerGroupListing_group_id(group)).into()).collect())
        }
    }

    /// All that the application's group has committed. It does not wait for open transactions.
    pub fn group_offsets(&self) -> BrokerResult<BTreeMap<Partition, Committed>> {
        let all = offsets::fetch(&self.admin.client()?, &self.admin.group_id, None)
            .and_then(|all| all.into_iter().map(|(partition, answer)| Ok((partition, answer?))).collect());
        let mut all: BTreeMap<_, Committed> = all.map_err(|it| it.while_asking("fetch the group's offsets"))?;
        all.retain(|_, committed| committed.offset >= 0);
        Ok(all)
    }

    /// Whether the group has no member of any protocol. It asks by committing an offset in `unread`.
    pub fn is_group_empty(&self, unread: &str) -> BrokerResult<bool> {
        let offset = (Partition::new(unread, 0), Committed { offset: 0, metadata: String::new() });
        match self.alter_offsets(&[offset])? {
            Ok(()) => Ok(true),
            Err(failure) if matches!(failure.code, Code::UnknownMemberId | Code::RebalanceInProgress) => Ok(false),
            Err(failure) => Err(failure.while_asking("commit for the group")),
        }
    }
}
