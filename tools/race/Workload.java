import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.*;

/** Seeded input for one workload, with the output that a correct engine must write. */
abstract class Workload {
    static final long EPOCH = 1_700_000_000_000L;
    static final List<String> NAMES = List.of(
        "copy", "orders", "pull-requests", "word-count", "sum", "window-sum", "enrich", "stream-join", "fk-join");

    interface Input { void send(String topic, Integer partition, long time, byte[] key, byte[] value); }

    /** An order-free digest of an output topic: all of its records, or the last value of each key. */
    static final class Digest {
        private final Map<ByteBuffer, Long> last;
        private long count, sum;

        Digest(boolean lastValueOnly) { last = lastValueOnly ? new HashMap<>() : null; }

        void add(byte[] key, byte[] value) {
            long hash = hash(hash(17, key) * 31, value);
            Long replaced = last == null ? null : last.put(ByteBuffer.wrap(key), hash);
            if (replaced == null) count++; else sum -= replaced;
            sum += hash;
        }

        private static long hash(long state, byte[] bytes) {
            if (bytes == null) return ~state;
            for (byte b : bytes) state = (state ^ b) * 0x100000001b3L;
            return state ^ (state >>> 29);
        }

        @Override public String toString() { return count + " records, digest " + Long.toHexString(sum); }
    }

    final Digest expected;
    final long steps;
    SplittableRandom random;
    int keys, partitions;

    Workload(long steps, int keys, boolean lastValueOnly) {
        this.steps = steps;
        this.keys = keys;
        expected = new Digest(lastValueOnly);
    }

    void prepare(Input input) throws Exception {}
    abstract void step(long i, Input input);
    void endOfLoad(Input input) {}
    void finish() {}

    static byte[] utf8(String text) { return text.getBytes(UTF_8); }
    static byte[] int64(long number) { return ByteBuffer.allocate(8).putLong(number).array(); }

    /** Half of the draws are heavily skewed towards low ranks; the rest are uniform. */
    int drawKey() {
        return random.nextBoolean() ? (int) Math.pow(keys, random.nextDouble()) - 1 : random.nextInt(keys);
    }

    static final String[] CITIES = {"Chicago", "Lisbon", "Nairobi", "Osaka", "Seoul", "São Paulo", "Tallinn", "Wellington"};
    static final String[] ITEMS = {"Plastic cup", "Wooden table", "Steel bottle", "Cotton shirt", "Paper bag", "Glass vase"};

    record Order(long id, String city, long card, String item, int price, int quantity) {
        byte[] json(boolean masked) {
            String digits = masked ? "************" + Long.toString(card).substring(12) : Long.toString(card);
            return utf8("{\"orderNumber\":\"ORD-" + id + "\",\"orderLocation\":\"" + city + "\",\"creditCardNumber\":\"" + digits
                + "\",\"itemName\":\"" + item + "\",\"price\":" + price + ",\"quantity\":" + quantity + ",\"orderTime\":" + (EPOCH + id / 10) + "}");
        }
    }

    Order order(long id) {
        return new Order(id, CITIES[random.nextInt(CITIES.length)], random.nextLong(4_000_000_000_000_000L, 6_000_000_000_000_000L),
            ITEMS[random.nextInt(ITEMS.length)], random.nextInt(1, 1000), random.nextInt(1, 401));
    }

    static Workload named(String name, Path data) {
        return switch (name) {
            case "copy" -> new Workload(12_000_000, 1_000_000, false) {
                void step(long i, Input input) {
                    byte[] key = utf8("key-" + drawKey()), value = new byte[100];
                    random.nextBytes(value);
                    input.send("in", null, EPOCH + i / 10, key, value);
                    expected.add(key, value);
                }
            };
            case "orders" -> new Workload(8_000_000, 0, false) {
                void step(long i, Input input) {
                    Order order = order(i);
                    byte[] key = utf8("ORD-" + i);
                    input.send("in", null, EPOCH + i / 10, key, order.json(false));
                    if (order.quantity > 200) expected.add(key, order.json(true));
                }
            };
            case "pull-requests" -> new Workload(200_000, 0, true) {
                final List<byte[]> bodies = new ArrayList<>();
                final List<Boolean> isOpen = new ArrayList<>();
                long[] open, closed;
                long time = EPOCH;

                void prepare(Input input) throws Exception {
                    var mapper = new com.fasterxml.jackson.databind.ObjectMapper();
                    for (String line : Files.readAllLines(data.resolve("pull-requests.jsonl"))) {
                        bodies.add(utf8("{\"type\":\"pull_requests\",\"data\":" + line + "}"));
                        isOpen.add(mapper.readTree(line).get("state").asText().equals("open"));
                    }
                    open = new long[partitions];
                    closed = new long[partitions];
                }

                void step(long i, Input input) {
                    int p = (int) (i % partitions), pick = random.nextInt(bodies.size());
                    input.send("in", p, time += 10, utf8("pr-" + i), bodies.get(pick));
                    (isOpen.get(pick) ? open : closed)[p]++;
                }

                /** One more record a partition, a second later, so that a punctuation follows the last count. */
                void endOfLoad(Input input) {
                    time += 1000;
                    for (int p = 0; p < partitions; p++) step(p, input);
                }

                void finish() {
                    for (int p = 0; p < partitions; p++) expected.add(utf8("pr-" + p), utf8("{\"open\":" + open[p] + ",\"closed\":" + closed[p] + "}"));
                }
            };
            case "word-count" -> new Workload(1_500_000, 100_000, true) {
                long[] counts;

                String word(int rank) { return Long.toString(rank * 2_654_435_761L % 60_466_169L + 46_656, 36); }
                void prepare(Input input) { counts = new long[keys]; }

                void step(long i, Input input) {
                    var line = new StringJoiner(" ");
                    for (int w = 0; w < 10; w++) {
                        int rank = (int) Math.pow(keys, random.nextDouble()) - 1;
                        counts[rank]++;
                        line.add(word(rank));
                    }
                    input.send("in", (int) (i % partitions), EPOCH + i / 10, null, utf8(line.toString()));
                }

                void finish() { for (int k = 0; k < keys; k++) if (counts[k] > 0) expected.add(utf8(word(k)), int64(counts[k])); }
            };
            case "sum" -> new Workload(4_000_000, 1_000_000, true) {
                long[] sums;

                void prepare(Input input) { sums = new long[keys]; }

                void step(long i, Input input) {
                    Order order = order(i);
                    int key = drawKey();
                    sums[key] += (long) order.price * order.quantity;
                    input.send("in", null, EPOCH + i / 10, utf8("customer-" + key), order.json(false));
                }

                void finish() { for (int k = 0; k < keys; k++) if (sums[k] > 0) expected.add(utf8("customer-" + k), int64(sums[k])); }
            };
            case "window-sum" -> new Workload(3_000_000, 10_000, true) {
                final Map<String, Long> sums = new HashMap<>();

                void step(long i, Input input) {
                    Order order = order(i);
                    String key = "item-" + drawKey();
                    long time = EPOCH + i / 10;
                    input.send("in", null, time, utf8(key), order.json(false));
                    for (long start = time / 20_000 * 20_000; start > time - 60_000; start -= 20_000)
                        sums.merge(key + "@" + start, (long) order.quantity, Long::sum);
                }

                void finish() { sums.forEach((key, sum) -> expected.add(utf8(key), int64(sum))); }
            };
            case "enrich" -> new Workload(3_000_000, 1_000_000, false) {
                String tier(int key) { return key % 7 == 0 ? "gold" : "basic"; }

                void prepare(Input input) {
                    for (int k = 0; k < keys; k++)
                        if (k % 10 != 9) input.send("side", null, EPOCH - 1, utf8("customer-" + k),
                            utf8("{\"name\":\"Customer " + k + "\",\"tier\":\"" + tier(k) + "\",\"city\":\"" + CITIES[k % CITIES.length] + "\"}"));
                }

                void step(long i, Input input) {
                    Order order = order(i);
                    int k = drawKey();
                    input.send("in", null, EPOCH + i / 10, utf8("customer-" + k), order.json(false));
                    if (k % 10 != 9) expected.add(utf8("customer-" + k), utf8("{\"orderNumber\":\"ORD-" + i + "\",\"name\":\"Customer " + k
                        + "\",\"tier\":\"" + tier(k) + "\",\"total\":" + (long) order.price * order.quantity + "}"));
                }
            };
            case "stream-join" -> new Workload(600_000, 0, false) {
                void step(long i, Input input) {
                    Order order = order(i);
                    byte[] key = utf8("ORD-" + i);
                    input.send("in", null, EPOCH + i, key, order.json(false));
                    if (random.nextInt(10) == 0) return;
                    String method = random.nextBoolean() ? "card" : "transfer";
                    input.send("side", null, EPOCH + i + 5000, key, utf8("{\"paymentNumber\":\"PAY-" + i + "\",\"method\":\"" + method + "\"}"));
                    expected.add(key, utf8("{\"orderNumber\":\"ORD-" + i + "\",\"paymentNumber\":\"PAY-" + i + "\",\"total\":" + (long) order.price * order.quantity + "}"));
                }
            };
            case "fk-join" -> new Workload(600_000, 200_000, true) {
                int[] clinicOf, revision;
                long[] speciality;

                void clinic(int id, long time, Input input) {
                    input.send("side", null, time, int64(id), utf8("{\"id\":" + id + ",\"name\":\"clinic-" + id + "." + ++revision[id] + "\"}"));
                }

                void prepare(Input input) {
                    clinicOf = new int[keys];
                    speciality = new long[keys];
                    revision = new int[keys / 20 + 1];
                    for (int id = 0; id < revision.length; id++) clinic(id, EPOCH - 1, input);
                }

                void step(long i, Input input) {
                    int id = random.nextInt(keys);
                    if (speciality[id] == 0 || random.nextInt(5) == 0) clinicOf[id] = random.nextInt(revision.length);
                    speciality[id] = i + 1;
                    input.send("in", null, EPOCH + i, int64(id), utf8("{\"id\":" + id + ",\"clinicId\":" + clinicOf[id] + ",\"specialityCode\":\"CRD" + (i + 1) + "\"}"));
                    if (i % 100 == 0) clinic(random.nextInt(revision.length), EPOCH + i, input);
                }

                void finish() {
                    for (int id = 0; id < keys; id++)
                        if (speciality[id] > 0) expected.add(int64(id), utf8(id + "-CRD" + speciality[id] + "-clinic-" + clinicOf[id] + "." + revision[clinicOf[id]]));
                }
            };
            default -> throw new IllegalArgumentException("unknown workload " + name + "; choose from " + NAMES);
        };
    }
}
