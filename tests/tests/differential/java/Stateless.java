import java.util.*;
import java.util.stream.LongStream;
import org.apache.kafka.streams.*;
import org.apache.kafka.streams.kstream.*;

class Stateless extends Values {
    static KStream<?, ?> filter(StreamsBuilder builder) {
        return builder.<String, String>stream("A")
            .filter((key, value) -> !key.equals("k0"))
            .filterNot((key, value) -> value != null && serial(value) % 2 == 1);
    }

    static KStream<?, ?> map(StreamsBuilder builder) {
        return present(builder, "A")
            .map((key, value) -> KeyValue.pair(group(value), key + "/" + value))
            .selectKey((key, value) -> key.toUpperCase(Locale.ROOT))
            .repartition();
    }

    static KStream<?, ?> flatMap(StreamsBuilder builder) {
        return present(builder, "A")
            .flatMap((key, value) -> List.of(KeyValue.pair(group(value), value), KeyValue.pair(key, value)))
            .flatMapValues(value -> LongStream.range(0, serial(value) % 3).mapToObj(copy -> value + "#" + copy).toList());
    }

    static KStream<?, ?> branchAndMerge(StreamsBuilder builder) {
        var branches = present(builder, "A").split(Named.as("is-"))
            .branch((key, value) -> serial(value) % 2 == 0, Branched.as("even"))
            .defaultBranch(Branched.as("odd"));
        return branches.get("is-even").mapValues(value -> "even " + value).merge(branches.get("is-odd")).merge(builder.stream("B"));
    }
}
