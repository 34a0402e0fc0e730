import java.time.Duration;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.*;
import org.apache.kafka.streams.kstream.*;
import org.apache.kafka.streams.state.Stores;

class Joins extends Values {
    static String pair(String left, String right) {
        return left + "+" + right;
    }

    static KTable<String, String> table(StreamsBuilder builder, String topic) {
        return builder.table(topic);
    }

    static KTable<String, String> odd(StreamsBuilder builder) {
        return table(builder, "B").filter((key, value) -> serial(value) % 2 == 1);
    }

    static KTable<String, String> history(StreamsBuilder builder) {
        return builder.table("B", Materialized.<String, String>as(Stores.persistentVersionedKeyValueStore("history", Duration.ofHours(1))));
    }

    static KStream<?, ?> streamInner(StreamsBuilder builder) {
        return present(builder, "A").join(table(builder, "B"), Joins::pair);
    }

    static KStream<?, ?> streamLeft(StreamsBuilder builder) {
        return present(builder, "A").selectKey((key, value) -> group(value)).leftJoin(table(builder, "B"), Joins::pair);
    }

    static KStream<?, ?> streamWithDerivedTables(StreamsBuilder builder) {
        KTable<String, String> counts = present(builder, "C").groupByKey().count()
            .filter((key, count) -> count % 3 != 0).mapValues(count -> count.toString());
        return present(builder, "A").leftJoin(odd(builder), Joins::pair).leftJoin(counts, Joins::pair);
    }

    static KStream<?, ?> streamVersioned(StreamsBuilder builder) {
        return present(builder, "A").leftJoin(history(builder).mapValues(value -> "(" + value + ")"), Joins::pair);
    }

    static KStream<?, ?> globalInner(StreamsBuilder builder) {
        return present(builder, "A").join(builder.<String, String>globalTable("B"), (key, a) -> foreignKey(a), Joins::pair);
    }

    static KStream<?, ?> globalLeft(StreamsBuilder builder) {
        return present(builder, "A").leftJoin(builder.<String, String>globalTable("B"), (key, a) -> group(a), Joins::pair);
    }

    static KStream<?, ?> tableInner(StreamsBuilder builder) {
        return table(builder, "A").join(table(builder, "B"), Joins::pair).toStream();
    }

    static KStream<?, ?> tableLeft(StreamsBuilder builder) {
        return table(builder, "A").leftJoin(table(builder, "B"), Joins::pair).toStream();
    }

    static KStream<?, ?> tableOuter(StreamsBuilder builder) {
        return table(builder, "A").outerJoin(table(builder, "B"), Joins::pair).toStream();
    }

    static KStream<?, ?> tableWithAggregate(StreamsBuilder builder) {
        KTable<String, String> counts = present(builder, "B").groupBy((key, value) -> group(value)).count().mapValues(count -> count.toString());
        return table(builder, "A").outerJoin(counts, Joins::pair).toStream();
    }

    static KStream<?, ?> tableVersioned(StreamsBuilder builder) {
        return table(builder, "A").join(history(builder), Joins::pair).toStream();
    }

    static KStream<?, ?> tableFiltered(StreamsBuilder builder) {
        return table(builder, "A").leftJoin(odd(builder), Joins::pair).toStream();
    }

    static KStream<?, ?> foreignKeyInner(StreamsBuilder builder) {
        return table(builder, "A").join(table(builder, "B"), (String a) -> foreignKey(a), Joins::pair).toStream();
    }

    static KStream<?, ?> foreignKeyLeft(StreamsBuilder builder) {
        return table(builder, "A").leftJoin(table(builder, "B"), (String a) -> foreignKey(a), Joins::pair).toStream();
    }

    static KStream<?, ?> foreignKeyChain(StreamsBuilder builder) {
        return table(builder, "A")
            .join(table(builder, "B"), (String a) -> foreignKey(a), (a, b) -> pair(b, a))
            .join(table(builder, "C"), (String ba) -> foreignKey(ba), (ba, c) -> pair(c, ba))
            .groupBy((key, cba) -> KeyValue.pair(group(cba), cba))
            .aggregate(() -> 0L, (key, cba, sum) -> sum + serial(cba), (key, cba, sum) -> sum - serial(cba),
                Materialized.with(null, Serdes.Long()))
            .filter((key, sum) -> sum > 0).toStream();
    }
}
