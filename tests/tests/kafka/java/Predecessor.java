import java.time.Duration;
import java.util.*;
import org.apache.kafka.clients.admin.*;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.*;
import org.apache.kafka.streams.kstream.*;
import org.apache.kafka.streams.processor.StateStore;

/**
 * A Kafka Streams application to take over from. Once its standard input ends, it catches up and closes.
 * Arguments: the broker, the application id, a state folder, and `all`, or else the group protocol for a word count.
 */
public class Predecessor {
    static final Duration GRACE = Duration.ofMillis(205);

    public static void main(String[] arguments) throws Exception {
        String id = arguments[1];
        boolean all = arguments[3].equals("all");
        Properties settings = new Properties();
        settings.putAll(Map.of(
            "bootstrap.servers", arguments[0], "application.id", id, "state.dir", arguments[2],
            "default.key.serde", Serdes.StringSerde.class, "default.value.serde", Serdes.LongSerde.class,
            "processing.guarantee", all ? "exactly_once_v2" : "at_least_once", "commit.interval.ms", 200,
            "producer.max.in.flight.requests.per.connection", 1,
            "group.protocol", all ? "classic" : arguments[3]));
        if (all) settings.put("transaction.timeout.ms", 60_000);

        StreamsBuilder builder = new StreamsBuilder();
        KStream<String, String> words = builder.stream(id + ".in", Consumed.with(Serdes.String(), Serdes.String()))
            .flatMapValues(line -> List.of(line.split(" ")));
        Grouped<String, String> text = Grouped.with(Serdes.String(), Serdes.String());
        if (all) {
            words.groupBy((user, word) -> "{\"user\": \"" + user + "\", \"word\": \"" + word + "\"}", text).count()
                .toStream((json, count) -> json.split("\"")[3] + "/" + json.split("\"")[7]).to(id + ".out");
            addWindows(builder, id);
        }
        words.groupBy((user, word) -> word, text).count(Materialized.as("counts")).toStream().to(id + ".out");

        KafkaStreams streams = new KafkaStreams(builder.build(), settings);
        streams.start();
        System.in.readAllBytes();
        try (Admin admin = Admin.create(Map.of("bootstrap.servers", arguments[0]))) {
            while (!hasCaughtUp(admin, id, "\\.(in|amounts|ordered|rates)", 0) || !hasCaughtUp(admin, id, "-.*-repartition", all ? 1 : 0)) {
                if (!streams.state().isRunningOrRebalancing()) System.exit(1);
                Thread.sleep(200);
            }
        }
        streams.close(CloseOptions.groupMembershipOperation(CloseOptions.GroupMembershipOperation.LEAVE_GROUP));
    }

    static void addWindows(StreamsBuilder builder, String id) {
        KStream<String, Long> amounts = builder.stream(id + ".amounts", Consumed.with(Serdes.String(), Serdes.Long()));
        emit(id, "tumbling", amounts.groupByKey()
            .windowedBy(TimeWindows.ofSizeAndGrace(Duration.ofSeconds(1), GRACE))
            .reduce(Long::sum, Materialized.as("tumbling"))
            .suppress(Suppressed.untilWindowCloses(Suppressed.BufferConfig.unbounded()).withName("tumbling-finals")));
        emit(id, "hopping", builder.<String, Long>stream(id + ".ordered")
            .selectKey((user, amount) -> user.toUpperCase())
            .repartition(Repartitioned.numberOfPartitions(3))
            .groupByKey()
            .windowedBy(TimeWindows.ofSizeAndGrace(Duration.ofSeconds(1), GRACE).advanceBy(Duration.ofMillis(500)))
            .emitStrategy(EmitStrategy.onWindowClose())
            .reduce(Long::sum, uncached("hops")));
        emit(id, "sliding", amounts.groupByKey()
            .windowedBy(SlidingWindows.ofTimeDifferenceAndGrace(Duration.ofMillis(300), GRACE))
            .emitStrategy(EmitStrategy.onWindowClose())
            .reduce(Long::sum, uncached("sliding")));
        emit(id, "session", amounts.groupByKey()
            .windowedBy(SessionWindows.ofInactivityGapAndGrace(Duration.ofMillis(200), GRACE))
            .reduce(Long::sum, uncached("sessions"))
            .suppress(Suppressed.untilWindowCloses(Suppressed.BufferConfig.unbounded()).withName("session-finals")));
        amounts.join(builder.<String, Long>table(id + ".rates"), (amount, rate) -> List.of(amount, rate))
            .map((user, pair) -> KeyValue.pair("rated " + user + " " + pair.get(0), pair.get(1)))
            .to(id + ".finals");
    }

    /**
     * With a cache, the first emission on close visits every segment since 1970.
     * And at the least retention, a backlog's windows expire before Java gets round to emitting them.
     */
    static <S extends StateStore> Materialized<String, Long, S> uncached(String name) {
        return Materialized.<String, Long, S>as(name).withCachingDisabled().withRetention(Duration.ofHours(1));
    }

    static void emit(String id, String kind, KTable<Windowed<String>, Long> sums) {
        sums.toStream((it, sum) -> kind + " " + it.key() + " " + it.window().start() + " " + it.window().end()).to(id + ".finals");
    }

    /** A transaction's marker takes an offset, which may be left unread. */
    static boolean hasCaughtUp(Admin admin, String id, String suffix, int markers) throws Exception {
        List<String> topics = admin.listTopics().names().get().stream().filter(name -> name.matches(id + suffix)).toList();
        Map<TopicPartition, OffsetSpec> asked = new HashMap<>();
        admin.describeTopics(topics).allTopicNames().get().forEach((name, topic) ->
            topic.partitions().forEach(it -> asked.put(new TopicPartition(name, it.partition()), OffsetSpec.latest())));
        var ends = admin.listOffsets(asked).all().get();
        var committed = admin.listConsumerGroupOffsets(id).partitionsToOffsetAndMetadata().get();
        return asked.keySet().stream().allMatch(it -> (committed.get(it) == null ? 0 : committed.get(it).offset()) + markers >= ends.get(it).offset());
    }
}
