package dev.tenon.mq.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.opentelemetry.api.GlobalOpenTelemetry;
import io.opentelemetry.context.Context;
import io.opentelemetry.context.Scope;
import io.opentelemetry.context.propagation.TextMapGetter;
import io.opentelemetry.context.propagation.TextMapPropagator;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.Map;
import java.util.function.Supplier;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.Headers;
import org.jspecify.annotations.Nullable;

/**
 * Carries a send's trace under the OpenTelemetry Java agent. The agent instruments only the stock producer, which a
 * record of a global transaction reaches later, on another thread or instance.
 */
final class AgentTraces {
    /** Without the agent the API is left alone: its first use fixes global state that the application may yet set. */
    private static final boolean ACTIVE = isAgentLoaded()
            && isEnabled("otel.instrumentation.kafka.enabled")
            && isEnabled("otel.instrumentation.kafka.producer-propagation.enabled")
            && Api.isBridgedToAgent();

    private AgentTraces() {}

    /** The record with the current trace in its headers, as the agent would pass it to the interceptors. */
    static <K, V> ProducerRecord<K, V> withCurrentTrace(ProducerRecord<K, V> record) {
        if (!ACTIVE) {
            return record;
        }
        // A copy, because the headers of a record that was sent before are read-only.
        ProducerRecord<K, V> traced = new ProducerRecord<>(
                record.topic(),
                record.partition(),
                record.timestamp(),
                record.key(),
                record.value(),
                Arrays.asList(record.headers().toArray()));
        Api.currentFields()
                .forEach((name, value) -> traced.headers().remove(name).add(name, value.getBytes(UTF_8)));
        return traced;
    }

    /** So the agent's span for the publishing joins the record's trace, and starts none of its own. */
    static <T> T inTraceOf(ProducerRecord<?, ?> record, Supplier<T> publishing) {
        return ACTIVE ? Api.inTraceOf(record.headers(), publishing) : publishing.get();
    }

    private static boolean isAgentLoaded() {
        try {
            Class.forName("io.opentelemetry.javaagent.OpenTelemetryAgent", false, ClassLoader.getSystemClassLoader());
            return true;
        } catch (ClassNotFoundException e) {
            return false;
        }
    }

    private static boolean isEnabled(String agentSetting) {
        String variable = agentSetting.toUpperCase(Locale.ROOT).replaceAll("[.-]", "_");
        return !"false".equalsIgnoreCase(System.getProperty(agentSetting, System.getenv(variable)));
    }

    private static final class Api implements TextMapGetter<Headers> {
        static boolean isBridgedToAgent() {
            return Context.current().getClass().getName().startsWith("io.opentelemetry.javaagent.");
        }

        static Map<String, String> currentFields() {
            Map<String, String> fields = new LinkedHashMap<>();
            propagator().inject(Context.current(), fields, (unused, name, value) -> fields.put(name, value));
            return fields;
        }

        static <T> T inTraceOf(Headers headers, Supplier<T> task) {
            try (Scope ignored =
                    propagator().extract(Context.root(), headers, new Api()).makeCurrent()) {
                return task.get();
            }
        }

        private static TextMapPropagator propagator() {
            return GlobalOpenTelemetry.getPropagators().getTextMapPropagator();
        }

        @Override
        @SuppressWarnings("deprecation") // Older releases of the API require it.
        public Iterable<String> keys(Headers headers) {
            return Arrays.stream(headers.toArray()).map(Header::key).toList();
        }

        @Override
        public @Nullable String get(@Nullable Headers headers, String name) {
            Header header = headers == null ? null : headers.lastHeader(name);
            return header == null || header.value() == null ? null : new String(header.value(), UTF_8);
        }
    }
}
