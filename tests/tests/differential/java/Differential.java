import com.fasterxml.jackson.databind.*;
import java.io.File;
import java.time.Instant;
import java.util.*;
import org.apache.kafka.common.serialization.*;
import org.apache.kafka.streams.*;
import org.apache.kafka.streams.kstream.*;
import org.apache.kafka.streams.state.BuiltInDslStoreSuppliers;

/** Runs each scenario on its history. Usage: Differential INPUT.json OUTPUT.json STATE_FOLDER */
public class Differential {
    public record Message(String key, String value, long timestamp) {}

    static final Serde<String> TEXT = Serdes.String();

    public static void main(String[] args) throws Exception {
        ObjectMapper json = new ObjectMapper();
        List<List<Message>> outputs = new ArrayList<>();
        for (JsonNode run : json.readTree(new File(args[0]))) {
            outputs.add(run(run.get(0).asText(), run.get(1), args[2]));
        }
        json.writeValue(new File(args[1]), outputs);
    }

    /** A scenario is a static method that takes a builder, reads the topics A, B and C, and returns its results. */
    static Topology topology(String scenario, Properties settings) throws Exception {
        String[] name = scenario.split("\\.");
        StreamsBuilder builder = new StreamsBuilder(new TopologyConfig(new StreamsConfig(settings)));
        var method = Class.forName(name[0]).getDeclaredMethod(name[1], StreamsBuilder.class);
        KStream<?, ?> results = (KStream<?, ?>) method.invoke(null, builder);
        results.map((key, value) -> KeyValue.pair(key.toString(), Objects.toString(value, null))).to("results");
        return builder.build();
    }

    static List<Message> run(String scenario, JsonNode history, String stateFolder) throws Exception {
        Properties settings = new Properties();
        settings.putAll(Map.of(
            "application.id", "differential", "bootstrap.servers", "unused:1", "state.dir", stateFolder,
            "statestore.cache.max.bytes", 0,
            "default.key.serde", TEXT.getClass(), "default.value.serde", TEXT.getClass(),
            "dsl.store.suppliers.class", BuiltInDslStoreSuppliers.InMemoryDslStoreSuppliers.class,
            // Final and unmatched results would otherwise wait for the wall clock.
            "__emit.interval.ms.kstreams.windowed.aggregation__", 0L,
            "__emit.interval.ms.kstreams.outer.join.spurious.results.fix__", 0L));
        try (var driver = new TopologyTestDriver(topology(scenario, settings), settings)) {
            for (JsonNode event : history) {
                JsonNode message = event.get(1);
                driver.createInputTopic(event.get(0).asText(), TEXT.serializer(), TEXT.serializer()).pipeInput(
                    message.get("key").asText(), message.get("value").textValue(),
                    Instant.ofEpochMilli(message.get("timestamp").asLong()));
            }
            var results = driver.createOutputTopic("results", TEXT.deserializer(), TEXT.deserializer());
            return results.readRecordsToList().stream().map(it -> new Message(it.key(), it.value(), it.timestamp())).toList();
        } catch (RuntimeException failure) {
            throw new IllegalStateException(scenario + " failed", failure);
        }
    }
}
