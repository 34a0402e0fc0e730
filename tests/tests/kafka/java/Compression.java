import java.time.Duration;
import java.util.*;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.consumer.*;
import org.apache.kafka.clients.producer.*;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.*;

/**
 * Arguments: the broker, then pairs of a codec and an application that copies `ID.in` to `ID.out`.
 * It writes with the codec, and fails unless the same records come back. For each topic it prints the codec, and the
 * percentage of the records' size that the broker keeps.
 */
public class Compression {
    public static void main(String[] arguments) throws Exception {
        List<String> values = values();
        long size = values.stream().mapToLong(String::length).sum();
        for (int index = 1; index < arguments.length; index += 2) {
            String codec = arguments[index], id = arguments[index + 1];
            Map<String, Object> settings = Map.of("bootstrap.servers", arguments[0], "compression.type", codec, "linger.ms", 100);
            try (var producer = new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer())) {
                values.forEach(value -> producer.send(new ProducerRecord<>(id + ".in", "key", value)));
            }
            if (!read(arguments[0], id + ".out", values.size()).equals(values)) throw new AssertionError(codec + " came back changed");
            for (String topic : List.of(id + ".in", id + ".out")) System.out.println(codec + " " + 100 * stored(arguments[0], topic) / size);
        }
    }

    /** Small ones, some that span several of a codec's blocks, and one that does not compress. */
    static List<String> values() {
        List<String> values = new ArrayList<>(List.of(""));
        for (int number = 0; number < 2000; number++) values.add(("São Paulo " + number).repeat(number % 500 == 0 ? 20_000 : 20));
        byte[] noise = new byte[60_000];
        new Random(1).nextBytes(noise);
        values.add(Base64.getEncoder().encodeToString(noise));
        return values;
    }

    static List<String> read(String broker, String topic, int count) {
        Map<String, Object> settings = Map.of("bootstrap.servers", broker, "isolation.level", "read_committed", "auto.offset.reset", "earliest");
        List<String> values = new ArrayList<>();
        try (var consumer = new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer())) {
            consumer.assign(List.of(new TopicPartition(topic, 0)));
            for (long deadline = System.nanoTime() + 90_000_000_000L; values.size() < count && System.nanoTime() < deadline; ) {
                consumer.poll(Duration.ofMillis(100)).forEach(record -> values.add(record.value()));
            }
        }
        return values;
    }

    static long stored(String broker, String topic) throws Exception {
        try (Admin admin = Admin.create(Map.of("bootstrap.servers", broker))) {
            int leader = admin.describeTopics(List.of(topic)).allTopicNames().get().get(topic).partitions().get(0).leader().id();
            return admin.describeLogDirs(List.of(leader)).allDescriptions().get().get(leader).values().stream()
                .map(folder -> folder.replicaInfos().get(new TopicPartition(topic, 0)))
                .filter(Objects::nonNull).mapToLong(replica -> replica.size()).sum();
        }
    }
}
