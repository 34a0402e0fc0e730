import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.*;
import org.apache.kafka.streams.kstream.*;

class Tables extends Values {
    static KGroupedTable<String, String> regrouped(StreamsBuilder builder) {
        return builder.<String, String>table("A").groupBy((key, value) -> KeyValue.pair(group(value), value));
    }

    static KStream<?, ?> source(StreamsBuilder builder) {
        return builder.table("A").toStream();
    }

    static KStream<?, ?> toTable(StreamsBuilder builder) {
        return present(builder, "A")
            .map((key, value) -> KeyValue.pair(group(value), serial(value) % 4 != 0 ? value : null))
            .toTable().toStream();
    }

    static KStream<?, ?> filterAndMap(StreamsBuilder builder) {
        return builder.<String, String>table("A")
            .filter((key, value) -> serial(value) % 3 != 0)
            .filterNot((key, value) -> key.equals("k0"))
            .mapValues(Values::serial).toStream();
    }

    static KStream<?, ?> count(StreamsBuilder builder) {
        return regrouped(builder).count().toStream();
    }

    static KStream<?, ?> sum(StreamsBuilder builder) {
        return regrouped(builder)
            .aggregate(() -> 0L, (key, value, sum) -> sum + serial(value), (key, value, sum) -> sum - serial(value),
                Materialized.with(null, Serdes.Long()))
            .toStream();
    }

    static KStream<?, ?> aggregate(StreamsBuilder builder) {
        return regrouped(builder)
            .aggregate(() -> "", (key, value, log) -> log + " +" + value, (key, value, log) -> log + " -" + value)
            .toStream();
    }

    static KStream<?, ?> countOfCounts(StreamsBuilder builder) {
        return present(builder, "A").groupByKey().count()
            // With caching off, a key's first count retracts a zero that was never added. A null group skips it.
            .groupBy((key, count) -> KeyValue.pair(count == 0 ? null : Long.toString(count % 3), ""))
            .count().filter((key, keys) -> keys > 0).toStream();
    }

    static KStream<?, ?> cogroup(StreamsBuilder builder) {
        return present(builder, "A").groupByKey().<String>cogroup((key, a, log) -> log + " a" + a)
            .cogroup(present(builder, "B").mapValues(Values::serial).groupByKey(), (key, b, log) -> log + " b" + b)
            .cogroup(present(builder, "C").groupBy((key, value) -> group(value)), (key, c, log) -> log + " c" + c)
            .aggregate(() -> "").toStream();
    }
}
