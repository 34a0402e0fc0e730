import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.PrintStream;
import java.nio.file.*;
import java.util.*;
import org.apache.kafka.connect.data.*;
import org.apache.kafka.connect.json.JsonConverter;

/** Prints what JsonConverter writes, bare and then in envelopes; then what it makes of each line of a file. */
public class Convert {
    public static void main(String[] arguments) throws Exception {
        var out = new PrintStream(System.out, true, UTF_8);
        Schema key = SchemaBuilder.struct().name("Key").field("id", Schema.INT32_SCHEMA).build();
        Schema row = SchemaBuilder.struct().name("Value").optional()
            .field("name", Schema.STRING_SCHEMA)
            .field("note", Schema.OPTIONAL_STRING_SCHEMA)
            .field("total", Decimal.schema(2))
            .field("joined", Timestamp.SCHEMA)
            .field("tags", SchemaBuilder.array(Schema.INT16_SCHEMA).build())
            .field("flags", SchemaBuilder.map(Schema.STRING_SCHEMA, Schema.BOOLEAN_SCHEMA).build())
            .field("unread", Schema.BYTES_SCHEMA)
            .build();
        Schema change = SchemaBuilder.struct().name("Envelope")
            .field("before", row).field("after", row).field("op", Schema.STRING_SCHEMA).build();
        Struct value = new Struct(row).put("name", "Å \"1\"").put("total", new java.math.BigDecimal("2.50"))
            .put("joined", new java.util.Date(1000)).put("tags", List.of((short) -1)).put("flags", Map.of("a", true))
            .put("unread", new byte[] {1});
        List<SchemaAndValue> values = List.of(
            new SchemaAndValue(key, new Struct(key).put("id", 7)),
            new SchemaAndValue(Schema.STRING_SCHEMA, "text"),
            new SchemaAndValue(row, value),
            new SchemaAndValue(row, null),
            new SchemaAndValue(change, new Struct(change).put("after", value).put("op", "c")),
            new SchemaAndValue(change, new Struct(change).put("before", value).put("op", "d")));
        for (boolean envelope : List.of(false, true)) {
            for (SchemaAndValue each : values) {
                var converter = converter(envelope, each.schema() == key);
                out.println(new String(converter.fromConnectData("t", each.schema(), each.value()), UTF_8));
            }
        }
        for (String line : Files.readAllLines(Path.of(arguments[0]))) {
            SchemaAndValue read = converter(line.startsWith("{\"schema\""), false).toConnectData("t", line.getBytes(UTF_8));
            String written = new String(converter(false, false).fromConnectData("t", read.schema(), read.value()), UTF_8);
            out.println((read.schema() == null ? "none" : read.schema().type()) + " " + written);
        }
    }

    static JsonConverter converter(boolean envelope, boolean isKey) {
        var converter = new JsonConverter();
        converter.configure(Map.of("schemas.enable", envelope, "decimal.format", "NUMERIC"), isKey);
        return converter;
    }
}
