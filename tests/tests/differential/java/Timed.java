import static java.time.Duration.ofMillis;

import java.util.Map;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.*;
import org.apache.kafka.streams.kstream.internals.TimeWindow;

class Timed extends Values {
    static final TimeWindows TUMBLING = TimeWindows.ofSizeAndGrace(ofMillis(50), ofMillis(20));
    static final TimeWindows HOPPING = TimeWindows.ofSizeAndGrace(ofMillis(70), ofMillis(80)).advanceBy(ofMillis(30));
    static final SlidingWindows SLIDING = SlidingWindows.ofTimeDifferenceAndGrace(ofMillis(40), ofMillis(80));
    static final SessionWindows SESSIONS = SessionWindows.ofInactivityGapAndGrace(ofMillis(20), ofMillis(80));

    static KGroupedStream<String, String> groups(StreamsBuilder builder) {
        return present(builder, "A").groupBy((key, value) -> group(value), Grouped.with(Serdes.String(), Serdes.String()));
    }

    static KTable<Windowed<String>, Long> sum(TimeWindowedKStream<String, String> windows) {
        return windows.aggregate(() -> 0L, (key, value, sum) -> sum + serial(value), Materialized.with(Serdes.String(), Serdes.Long()));
    }

    static KStream<?, ?> onClose(KTable<Windowed<String>, ?> windows) {
        return windows.suppress(Suppressed.untilWindowCloses(Suppressed.BufferConfig.unbounded())).toStream();
    }

    static JoinWindows around(long before, long after) {
        return JoinWindows.ofTimeDifferenceAndGrace(ofMillis(0), ofMillis(80)).before(ofMillis(before)).after(ofMillis(after));
    }

    static KStream<?, ?> results(StreamsBuilder builder) {
        KTable<Windowed<String>, Long> counts = groups(builder).windowedBy(TUMBLING).count();
        KStream<Windowed<String>, String> open = counts.toStream().mapValues(count -> "Open(" + count + ")");
        KStream<Windowed<String>, String> closed = counts.suppress(Suppressed.untilWindowCloses(Suppressed.BufferConfig.unbounded()))
            .toStream().mapValues(count -> "Closed(" + count + ")");
        return open.merge(closed);
    }

    static KStream<?, ?> tumblingWithLateRecords(StreamsBuilder builder) {
        return groups(builder).windowedBy(TUMBLING).count().toStream();
    }

    static KStream<?, ?> tumblingOnClose(StreamsBuilder builder) {
        return onClose(groups(builder).windowedBy(TUMBLING).reduce((all, value) -> all + " " + value, Materialized.with(Serdes.String(), Serdes.String())));
    }

    static KStream<?, ?> hoppingWithLateRecords(StreamsBuilder builder) {
        return groups(builder).windowedBy(TimeWindows.ofSizeWithNoGrace(ofMillis(70)).advanceBy(ofMillis(30)))
            .aggregate(() -> "<", (key, value, all) -> all + value).toStream();
    }

    static KStream<?, ?> hopping(StreamsBuilder builder) {
        return sum(groups(builder).windowedBy(HOPPING)).toStream();
    }

    static KStream<?, ?> hoppingOnClose(StreamsBuilder builder) {
        return onClose(sum(groups(builder).windowedBy(HOPPING)));
    }

    static KStream<?, ?> sliding(StreamsBuilder builder) {
        return sum(groups(builder).windowedBy(SLIDING)).toStream();
    }

    static KStream<?, ?> slidingOnClose(StreamsBuilder builder) {
        return onClose(groups(builder).windowedBy(SLIDING).reduce((all, value) -> all + " " + value, Materialized.with(Serdes.String(), Serdes.String())));
    }

    static KStream<?, ?> custom(StreamsBuilder builder) {
        return groups(builder).windowedBy(new Windows<TimeWindow>() {
            @Override public Map<Long, TimeWindow> windowsFor(long time) {
                long hundred = time / 100 * 100, middle = hundred + 30;
                TimeWindow window = time < middle ? new TimeWindow(hundred, middle) : new TimeWindow(middle, hundred + 100);
                return Map.of(window.start(), window);
            }

            @Override public long size() { return 70; }
            @Override public long gracePeriodMs() { return 80; }
        }).count().toStream();
    }

    static KStream<?, ?> sessions(StreamsBuilder builder) {
        return groups(builder).windowedBy(SESSIONS).count().toStream();
    }

    static KStream<?, ?> sessionsOnClose(StreamsBuilder builder) {
        return onClose(groups(builder).windowedBy(SESSIONS)
            .aggregate(() -> "", (key, value, all) -> all + value, (key, earlier, later) -> earlier + later,
                Materialized.with(Serdes.String(), Serdes.String())));
    }

    static KStream<?, ?> cogroup(StreamsBuilder builder) {
        return groups(builder).<Long>cogroup((key, value, sum) -> sum + serial(value))
            .cogroup(present(builder, "B").groupByKey(), (key, value, sum) -> sum - serial(value))
            .windowedBy(HOPPING).aggregate(() -> 0L, Materialized.with(Serdes.String(), Serdes.Long())).toStream();
    }

    static KStream<?, ?> suppress(StreamsBuilder builder) {
        return groups(builder).count().suppress(Suppressed.untilTimeLimit(ofMillis(50), Suppressed.BufferConfig.unbounded())).toStream();
    }

    static KStream<?, ?> innerJoin(StreamsBuilder builder) {
        return present(builder, "A").join(present(builder, "B"), (left, right) -> left + " " + right, around(10, 40));
    }

    static KStream<?, ?> leftJoin(StreamsBuilder builder) {
        return present(builder, "A").leftJoin(present(builder, "B"), (left, right) -> left + " " + right, around(120, 80));
    }

    static KStream<?, ?> outerJoin(StreamsBuilder builder) {
        return present(builder, "A").outerJoin(present(builder, "B"), (left, right) -> left + " " + right, around(80, 120));
    }
}
