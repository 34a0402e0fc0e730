//! Java's settings that have no counterpart here: those that are harmless, and those that are not.

use super::SettingsReader;
use super::clients::{self, Client};

const CLIENT_PREFIXES: &[&str] = &["", "consumer.", "main.consumer.", "producer.", "admin."];
/// One kind of consumer does all the reading here.
const OTHER_CONSUMERS: &[&str] = &["restore.consumer.", "global.consumer."];

const STREAMS: &str = "
    acceptable.recovery.lag
    buffered.records.per.partition built.in.metrics.version default.deserialization.exception.handler default.dsl.store
    default.key.serde default.list.key.serde.inner default.list.key.serde.type default.list.value.serde.inner
    default.list.value.serde.type default.production.exception.handler default.value.serde
    default.windowed.key.serde.inner default.windowed.value.serde.inner deserialization.exception.handler
    dsl.store.format dsl.store.suppliers.class enable.transactional.statestores ensure.explicit.internal.resource.naming
    input.buffer.max.bytes log.summary.interval.ms max.warmup.replicas poll.ms
    probing.rebalance.interval.ms processing.exception.handler processor.wrapper.class production.exception.handler
    rack.aware.assignment.non_overlap_cost rack.aware.assignment.strategy
    rack.aware.assignment.traffic_cost rocksdb.config.setter
    specific.avro.reader specific.protobuf.key.type specific.protobuf.value.type json.key.type json.value.type
    task.assignor.class task.timeout.ms topology.optimization upgrade.from window.size.ms
    windowed.inner.class.serde windowstore.changelog.additional.retention.ms";

const CLIENTS: &str = "
    allow.auto.create.topics auto.commit.interval.ms auto.include.jmx.reporter compression.gzip.level
    compression.lz4.level compression.zstd.level default.api.timeout.ms exclude.internal.topics group.protocol
    interceptor.classes key.deserializer key.serializer max.block.ms max.poll.records metadata.max.idle.ms
    metric.reporters metrics.num.samples metrics.recording.level metrics.sample.window.ms
    partition.assignment.strategy partitioner.adaptive.partitioning.enable partitioner.availability.timeout.ms retries
    sasl.client.callback.handler.class sasl.login.callback.handler.class sasl.login.class security.providers
    sasl.login.connect.timeout.ms sasl.login.read.timeout.ms sasl.login.refresh.buffer.seconds
    sasl.login.refresh.min.period.seconds sasl.login.refresh.window.factor sasl.login.refresh.window.jitter
    sasl.login.retry.backoff.max.ms sasl.login.retry.backoff.ms sasl.oauthbearer.header.urlencode
    sasl.oauthbearer.jwt.retriever.class sasl.oauthbearer.jwt.validator.class sasl.oauthbearer.scope.claim.name
    sasl.oauthbearer.sub.claim.name
    socket.connection.setup.timeout.max.ms ssl.enabled.protocols ssl.keymanager.algorithm ssl.protocol ssl.provider
    ssl.secure.random.implementation ssl.trustmanager.algorithm ssl.truststore.password value.deserializer
    value.serializer";

/// A name, the values that agree with what the runtime does, and what to say of any other.
type Fixed = (&'static str, &'static [&'static str], &'static str);

const CONSUMER: &[Fixed] = &[
    ("enable.auto.commit", &["false"], "offsets are committed only with their results"),
    ("group.id", &[], "the group is named by `application.id`"),
    ("isolation.level", &["read_committed"], "aborted records must never be processed"),
];

const PRODUCER: &[Fixed] = &[
    ("acks", &["all", "-1"], "results could be lost unless every replica has them"),
    ("enable.idempotence", &["true"], "retries would repeat and reorder results"),
    ("partitioner.class", &[], "`to` partitions as Java's default does, and `to_partitions` as you say"),
    ("partitioner.ignore.keys", &["false"], "keys are always partitioned as by Java's default"),
    ("transactional.id", &[], "each worker has its own, made from `application.id`"),
];

const TIME: &[Fixed] = &[(
    "default.timestamp.extractor",
    &["org.apache.kafka.streams.processor.FailOnInvalidTimestamp"],
    "a topic's time is chosen by `timestamp =` in its `#[topic]`",
)];

/// The names that are accepted and have no effect.
pub(super) fn meaningless() -> impl Iterator<Item = String> {
    let prefixed = |prefixes: &'static [&str], name: &'static str| prefixes.iter().map(move |p| format!("{p}{name}"));
    let of_clients = CLIENTS.split_whitespace().flat_map(move |name| prefixed(CLIENT_PREFIXES, name));
    let of_consumers = CLIENTS.split_whitespace().chain(clients::consumer_names()).chain(["auto.offset.reset"]);
    let of_others = of_consumers.flat_map(move |name| prefixed(OTHER_CONSUMERS, name));
    STREAMS.split_whitespace().map(String::from).chain(of_clients).chain(of_others).chain(super::registry::names())
}

/// Refuses what would break the guarantee, or change results if it were ignored.
pub(super) fn refuse_harmful(reader: &mut SettingsReader) {
    let tables = [(Client::Consumer.prefixes(), CONSUMER), (Client::Producer.prefixes(), PRODUCER), (&[""], TIME)];
    for (prefixes, table) in tables {
        for (name, agreeing, why) in table {
            if let Some(key) = reader.most_specific(prefixes, name)
                && let Some(text) = reader.text(&key)
                && !agreeing.iter().any(|value| value.eq_ignore_ascii_case(&text))
            {
                reader.refuse(&key, format!("remove it: {why}"));
            }
        }
    }
}
