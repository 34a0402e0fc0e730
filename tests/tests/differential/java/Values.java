import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.KStream;

/** Reads the values that history.rs makes. */
class Values {
    static KStream<String, String> present(StreamsBuilder builder, String topic) {
        return builder.<String, String>stream(topic).filter((key, value) -> value != null);
    }

    static String foreignKey(String value) {
        return value.startsWith(":") ? null : value.substring(0, value.indexOf(':'));
    }

    static String group(String value) {
        return value.startsWith(":") ? "none" : foreignKey(value);
    }

    static long serial(String value) {
        return Long.parseLong(value.substring(value.lastIndexOf(':') + 1));
    }
}
