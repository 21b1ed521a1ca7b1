package dev.tenon.mq.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.tenon.mq.internal.TracePropagation;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.header.Header;

/** Carries a send's trace in the record's headers, under the OpenTelemetry Java agent. */
final class RecordTraceHeaders {
    private static final TracePropagation TRACES = new TracePropagation("kafka", "kafka.producer-propagation");

    private RecordTraceHeaders() {}

    /** The record with the current trace in its headers, as the agent would pass it to the interceptors. */
    static <K, V> ProducerRecord<K, V> withCurrentTrace(ProducerRecord<K, V> record) {
        if (!TRACES.isActive()) {
            return record;
        }
        // A copy, because the headers of a record that was sent before are read-only.
        List<Header> headers = List.of(record.headers().toArray());
        ProducerRecord<K, V> traced = new ProducerRecord<>(
                record.topic(), record.partition(), record.timestamp(), record.key(), record.value(), headers);
        TRACES.currentFields()
                .forEach((name, value) -> traced.headers().remove(name).add(name, value.getBytes(UTF_8)));
        return traced;
    }

    /** So the agent's span for the publishing joins the record's trace, and starts none of its own. */
    static <T> T inTraceOf(ProducerRecord<?, ?> record, Supplier<T> publishing) {
        if (!TRACES.isActive()) {
            return publishing.get();
        }
        Map<String, String> fields = new HashMap<>();
        for (Header header : record.headers()) {
            if (header.value() != null) {
                fields.put(header.key(), new String(header.value(), UTF_8));
            }
        }
        Runnable leave = TRACES.enter(fields);
        try {
            return publishing.get();
        } finally {
            leave.run();
        }
    }
}
