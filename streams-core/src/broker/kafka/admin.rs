//! The process's admin client: the first contact with the cluster, and requests about topics.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::CString;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use c::rd_kafka_admin_op_t as Operation;
use rdkafka::bindings as c;
use rdkafka::error::RDKafkaErrorCode as Code;

use super::client::{Client, Queue};
use super::errors::Failure;
use super::native::{Owned, TextBuffer, array, c_string, text};
use super::offsets;
use super::properties::Properties;
use super::request::{REQUEST_TIMEOUT, Request, retry};
use super::security::Bearer;
use crate::broker::{Admin, BrokerError, BrokerResult, Committed, Edge, NewTopic, Retention, TopicInfo, missing_topic};
use crate::config::Settings;
use crate::record::Partition;
use crate::time::{millis, secs};

const CONNECT_TIMEOUT: Duration = secs(5);

pub(super) struct AdminClient {
    properties: Properties,
    link: Mutex<Arc<Link>>,
    pub group_id: CString,
}

struct Link {
    errors: Queue,
    /// The answers to `purge`, which nobody waits for.
    purges: Queue,
    client: Arc<Client>,
}

impl Link {
    fn open(properties: &Properties) -> BrokerResult<Arc<Self>> {
        let client = Client::consumer(properties)?;
        Ok(Arc::new(Self { errors: Queue::main(&client), purges: Queue::new(&client), client }))
    }
}

impl AdminClient {
    pub fn connect(settings: &Settings) -> BrokerResult<Self> {
        let properties = Properties::admin(settings);
        Bearer::of(&properties)?.iter().try_for_each(Bearer::check)?;
        if !properties.uses_sasl() && properties.get("sasl.password").is_some() {
            tracing::warn!("the password is not used, since `security.protocol` is not `SASL_SSL` or `SASL_PLAINTEXT`");
        }
        let link = Mutex::new(Link::open(&properties)?);
        let admin = Self { properties, link, group_id: c_string(&settings.application_id)? };
        let asked = settings.clients.admin.get("socket.connection.setup.timeout.ms").and_then(|ms| ms.parse().ok());
        admin.await_connection(&settings.bootstrap_servers, asked.map_or(CONNECT_TIMEOUT, millis))?;
        Ok(admin)
    }

    fn await_connection(&self, servers: &str, timeout: Duration) -> BrokerResult<()> {
        let started = Instant::now();
        let (link, mut cause) = (self.link()?, Failure::timed_out());
        // The waits double, so that a refusal is seen soon and a slow answer is still heard.
        while link.client.reach_cluster(started.elapsed().clamp(millis(250), secs(2))).is_err() {
            for event in link.errors.drain() {
                event.check_lasting(&format!("log in to Kafka at `{servers}`"))?;
                cause = event.check().err().filter(|failure| failure.code != Code::AllBrokersDown).unwrap_or(cause);
            }
            if started.elapsed() >= timeout {
                return Err(BrokerError::Fatal(format!(
                    "could not reach Kafka at `{servers}`: {}; check that the broker is running, \
                     and that `bootstrap.servers` and `security.protocol` match its listener",
                    cause.text
                )));
            }
        }
        Ok(())
    }

    /// The client, once the errors that it has met in the background have been served.
    pub fn client(&self) -> BrokerResult<Arc<Client>> {
        let link = self.link()?;
        link.errors.drain().try_for_each(|event| event.check_lasting("connect to Kafka"))?;
        Ok(link.client.clone())
    }

    /// After an outage a client can wait for ever for a controller or a coordinator that it remembers, so one that
    /// has stalled is replaced.
    fn link(&self) -> BrokerResult<Arc<Link>> {
        let mut link = self.link.lock().unwrap_or_else(PoisonError::into_inner);
        if link.client.stalled.load(Ordering::Relaxed) {
            *link = Link::open(&self.properties)?;
        }
        Ok(link.clone())
    }

    /// Brokers learn of a topic shortly after the controller has confirmed it.
    fn await_topics(&self, topics: &[&str]) -> BrokerResult<()> {
        retry(REQUEST_TIMEOUT, || {
            let found = self.describe(topics)?;
            match found.iter().position(Option::is_none) {
                Some(index) => Err(BrokerError::Unavailable(format!("topic `{}` is not ready yet", topics[index]))),
                None => Ok(()),
            }
        })
    }
}

impl Admin for AdminClient {
    fn describe(&self, topics: &[&str]) -> BrokerResult<Vec<Option<TopicInfo>>> {
        if topics.is_empty() {
            return Ok(Vec::new());
        }
        let names = distinct_names(topics)?;
        let mut pointers: Vec<_> = names.iter().map(|name| name.as_ptr()).collect();
        let request = Request::new(&self.client()?, Operation::RD_KAFKA_ADMIN_OP_DESCRIBETOPICS);
        let mut found = BTreeMap::new();
        // SAFETY: the request copies its arguments, and all that is read belongs to `answer`.
        unsafe {
            let asked = c::rd_kafka_TopicCollection_of_topic_names(pointers.as_mut_ptr(), pointers.len());
            let asked = Owned::new(asked, c::rd_kafka_TopicCollection_destroy);
            c::rd_kafka_DescribeTopics(request.client, asked.get(), request.options.get(), request.answers.get());
            let answer = request.answer().map_err(|failure| failure.while_asking("describe topics"))?;
            for &topic in array(|len| c::rd_kafka_DescribeTopics_result_topics(answer.get(), len)) {
                let name = text(c::rd_kafka_TopicDescription_name(topic)).into_owned();
                match Failure::check_borrowed(c::rd_kafka_TopicDescription_error(topic)) {
                    Ok(()) => drop(found.insert(name, read_description(topic))),
                    Err(failure) if failure.code == Code::UnknownTopicOrPartition => {}
                    Err(failure) => return Err(failure.while_asking(format_args!("describe topic `{name}`"))),
                }
            }
        }
        Ok(topics.iter().map(|&name| found.get(name).cloned()).collect())
    }

    fn topic_names(&self) -> BrokerResult<Vec<String>> {
        let metadata = self.client()?.all_metadata(REQUEST_TIMEOUT).map_err(|it| it.while_asking("list the topics"))?;
        // SAFETY: the answer is valid, and its topics are an array of that length.
        unsafe {
            let c::rd_kafka_metadata { topics, topic_cnt, .. } = *metadata.get();
            Ok((0..topic_cnt as usize).map(|index| text((*topics.add(index)).topic).into_owned()).collect())
        }
    }

    fn retention(&self, topics: &[&str]) -> BrokerResult<Vec<Retention>> {
        if topics.is_empty() {
            return Ok(Vec::new());
        }
        let request = Request::new(&self.client()?, Operation::RD_KAFKA_ADMIN_OP_DESCRIBECONFIGS);
        let mut found = BTreeMap::new();
        // SAFETY: the request copies its arguments, and all that is read belongs to `answer`.
        unsafe {
            let resource = |name: &CString| {
                let kind = c::rd_kafka_ResourceType_t::RD_KAFKA_RESOURCE_TOPIC;
                Owned::new(c::rd_kafka_ConfigResource_new(kind, name.as_ptr()), c::rd_kafka_ConfigResource_destroy)
            };
            let asked: Vec<_> = distinct_names(topics)?.iter().map(resource).collect();
            request.send(c::rd_kafka_DescribeConfigs, &asked);
            let answer = request.answer().map_err(|failure| failure.while_asking("read topics' settings"))?;
            for &topic in array(|len| c::rd_kafka_DescribeConfigs_result_resources(answer.get(), len)) {
                let name = text(c::rd_kafka_ConfigResource_name(topic)).into_owned();
                Failure::check_code(c::rd_kafka_ConfigResource_error(topic)).map_err(|failure| match failure.code {
                    Code::UnknownTopicOrPartition => missing_topic(&name),
                    _ => failure.while_asking(format_args!("read the settings of topic `{name}`")),
                })?;
                let entries = array(|len| c::rd_kafka_ConfigResource_configs(topic, len));
                let setting = |name: &str| {
                    let entry = entries.iter().find(|&&entry| text(c::rd_kafka_ConfigEntry_name(entry)) == name);
                    entry.map(|&entry| text(c::rd_kafka_ConfigEntry_value(entry)))
                };
                let number = |name| setting(name).and_then(|value| value.parse().ok());
                // No limit is -1.
                let is_limited = number("retention.ms").or(number("retention.bytes")).is_some();
                let expires = is_limited && setting("cleanup.policy").is_some_and(|policy| policy.contains("delete"));
                found.insert(
                    name,
                    Retention { tombstones: millis(number("delete.retention.ms").unwrap_or(0)), expires },
                );
            }
        }
        // A broker that does not say is assumed to keep none, which at worst rebuilds state needlessly.
        Ok(topics.iter().map(|&name| found.get(name).copied().unwrap_or_default()).collect())
    }

    fn create(&self, topics: &[NewTopic]) -> BrokerResult<()> {
        let distinct: BTreeMap<&str, _> = topics.iter().map(|topic| (&*topic.name, topic)).collect();
        if distinct.is_empty() {
            return Ok(());
        }
        let asked = distinct.values().map(|topic| new_topic(topic)).collect::<BrokerResult<Vec<_>>>()?;
        let request = Request::new(&self.client()?, Operation::RD_KAFKA_ADMIN_OP_CREATETOPICS);
        // SAFETY: the request copies its arguments, and all that is read belongs to `answer`.
        unsafe {
            request.send(c::rd_kafka_CreateTopics, &asked);
            let answer = request.answer().map_err(|failure| failure.while_asking("create topics"))?;
            let results = array(|len| c::rd_kafka_CreateTopics_result_topics(answer.get(), len));
            check_results(results, "create", Code::TopicAlreadyExists)?;
        }
        self.await_topics(&distinct.into_keys().collect::<Vec<_>>())
    }

    fn offsets(&self, partitions: &[Partition], edge: Edge) -> BrokerResult<Vec<i64>> {
        offsets::edges(&self.client()?, partitions, edge)
    }

    fn committed(&self, partitions: &[Partition]) -> BrokerResult<Vec<Option<Committed>>> {
        offsets::committed(&self.client()?, &self.group_id, partitions)
    }

    fn purge(&self, below: &[(Partition, i64)]) {
        self.link().iter().for_each(|link| offsets::purge(&link.client, &link.purges, below));
    }
}

/// librdkafka refuses a request that names a topic twice.
pub(super) fn distinct_names(topics: &[&str]) -> BrokerResult<Vec<CString>> {
    topics.iter().copied().collect::<BTreeSet<_>>().into_iter().map(c_string).collect()
}

/// # Safety
/// `topic` must be valid.
unsafe fn read_description(topic: *const c::rd_kafka_TopicDescription_t) -> TopicInfo {
    unsafe {
        let id = c::rd_kafka_TopicDescription_topic_id(topic);
        let halves = [c::rd_kafka_Uuid_most_significant_bits(id), c::rd_kafka_Uuid_least_significant_bits(id)];
        let [high, low] = halves.map(|half| u128::from(half.cast_unsigned()));
        let partitions = array(|len| c::rd_kafka_TopicDescription_partitions(topic, len)).len() as i32;
        TopicInfo { id: high << 64 | low, partitions }
    }
}

fn new_topic(topic: &NewTopic) -> BrokerResult<Owned<c::rd_kafka_NewTopic_t>> {
    let (name, mut error) = (c_string(&topic.name)?, TextBuffer::new());
    let replication = topic.replication.unwrap_or(-1);
    // SAFETY: each call copies its strings, and the object is ours to free.
    unsafe {
        let new = c::rd_kafka_NewTopic_new(name.as_ptr(), topic.partitions, replication, error.get(), TextBuffer::LEN);
        let new = Owned::try_new(new, c::rd_kafka_NewTopic_destroy);
        let new = new.ok_or_else(|| BrokerError::Fatal(format!("topic `{}`: {}", topic.name, error.text())))?;
        for (name, value) in &topic.settings {
            c::rd_kafka_NewTopic_set_config(new.get(), c_string(name)?.as_ptr(), c_string(value)?.as_ptr());
        }
        Ok(new)
    }
}

/// # Safety
/// Every result must be valid.
pub(super) unsafe fn check_results(
    results: &[*const c::rd_kafka_topic_result_t],
    verb: &str,
    harmless: Code,
) -> BrokerResult<()> {
    results.iter().try_for_each(|&result| unsafe {
        let name = text(c::rd_kafka_topic_result_name(result));
        let why = || text(c::rd_kafka_topic_result_error_string(result)).into_owned();
        match Failure::check(c::rd_kafka_topic_result_error(result), why) {
            Err(failure) if failure.code == harmless => Ok(()),
            Err(failure) if failure.code == Code::UnknownTopicOrPartition => Err(missing_topic(&name)),
            result => result.map_err(|failure| failure.while_asking(format_args!("{verb} topic `{name}`"))),
        }
    })
}

#[cfg(test)]
mod tests {
    use rdkafka::mocking::{MockCluster, MockCoordinator};
    use rdkafka::producer::DefaultProducerContext;
    use rdkafka::types::{RDKafkaApiKey, RDKafkaRespErr};

    use super::*;

    #[test]
    fn offsets_are_fetched_although_their_coordinator_has_moved() {
        let cluster = MockCluster::new(1).unwrap();
        cluster.create_topic("in", 1, 1).unwrap();
        cluster.request_errors(RDKafkaApiKey::OffsetFetch, &[RDKafkaRespErr::RD_KAFKA_RESP_ERR_NOT_COORDINATOR; 3]);
        let settings = Settings { bootstrap_servers: cluster.bootstrap_servers(), ..Settings::new("app") };
        let admin = AdminClient::connect(&settings).unwrap();
        assert_eq!(retry(secs(60), || admin.committed(&[Partition::new("in", 0)])), Ok(vec![None]));
    }

    /// Broker 2 is the group's coordinator, and is down.
    fn without_coordinator() -> (MockCluster<'static, DefaultProducerContext>, AdminClient) {
        let cluster = MockCluster::new(2).unwrap();
        cluster.create_topic("in", 1, 1).unwrap();
        cluster.coordinator(MockCoordinator::Group("app".into()), 2).unwrap();
        cluster.broker_down(2).unwrap();
        let settings = Settings { bootstrap_servers: cluster.bootstrap_servers(), ..Settings::new("app") };
        (cluster, AdminClient::connect(&settings).unwrap())
    }

    #[test]
    fn a_client_survives_the_return_of_a_coordinator_that_a_request_gave_up_on() {
        let (cluster, admin) = without_coordinator();
        let client = admin.client().unwrap();
        let ask = || offsets::committed(&client, c"app", &[Partition::new("in", 0)]);
        assert!(matches!(ask(), Err(BrokerError::Unavailable(_))));

        cluster.broker_up(2).unwrap();
        assert_eq!(retry(secs(60), ask), Ok(vec![None]));
    }

    #[test]
    fn a_client_closes_while_a_request_still_awaits_its_coordinator() {
        let (cluster, admin) = without_coordinator();
        let first = Arc::downgrade(&admin.client().unwrap());
        assert!(super::super::group::describe(&admin.client().unwrap(), c"app").is_err());

        cluster.broker_up(2).unwrap();
        assert_eq!(retry(secs(60), || admin.committed(&[Partition::new("in", 0)])), Ok(vec![None]));
        assert_eq!(first.strong_count(), 0);
    }
}
