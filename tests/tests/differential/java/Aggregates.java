import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.*;

class Aggregates extends Values {
    static KStream<?, ?> count(StreamsBuilder builder) {
        return builder.stream("A").groupByKey().count().toStream();
    }

    static KStream<?, ?> reduce(StreamsBuilder builder) {
        return present(builder, "A").groupByKey().reduce((soFar, value) -> soFar + " " + value).toStream();
    }

    static KStream<?, ?> sum(StreamsBuilder builder) {
        return present(builder, "A").merge(present(builder, "B")).groupBy((key, value) -> group(value))
            .aggregate(() -> 0L, (key, value, sum) -> sum + serial(value), Materialized.with(null, Serdes.Long()))
            .toStream();
    }

    static KStream<?, ?> aggregate(StreamsBuilder builder) {
        return present(builder, "A").groupBy((key, value) -> group(value))
            .aggregate(() -> "<", (key, value, all) -> all + value).toStream();
    }

    static KStream<?, ?> highest(StreamsBuilder builder) {
        return present(builder, "A").groupBy((key, value) -> group(value))
            .aggregate(() -> 0L, (key, value, highest) -> Math.max(highest, serial(value) % 37), Materialized.with(null, Serdes.Long()))
            .toStream();
    }
}
