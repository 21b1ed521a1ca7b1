package dev.tenon.mq.internal;

import io.opentelemetry.api.GlobalOpenTelemetry;
import io.opentelemetry.context.Context;
import io.opentelemetry.context.propagation.TextMapGetter;
import io.opentelemetry.context.propagation.TextMapPropagator;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Takes a send's trace to its publication under the OpenTelemetry Java agent, which sees only the publication: later,
 * and on another thread or instance. Without the agent it does nothing, and leaves OpenTelemetry's global state alone.
 */
public final class TracePropagation {
    private final boolean active;

    /** @param instrumentations the agent's names for the broker's client, by any of which users turn its tracing off */
    public TracePropagation(String... instrumentations) {
        active = ClassLoader.getSystemResource("io/opentelemetry/javaagent/OpenTelemetryAgent.class") != null
                && Stream.of(instrumentations).allMatch(TracePropagation::isEnabled)
                && AgentApi.isBridged();
    }

    private static boolean isEnabled(String instrumentation) {
        String setting = "otel.instrumentation." + instrumentation + ".enabled";
        String variable = setting.toUpperCase(Locale.ROOT).replaceAll("[.-]", "_");
        return !"false".equalsIgnoreCase(System.getProperty(setting, System.getenv(variable)));
    }

    public boolean isActive() {
        return active;
    }

    /** The properties or headers that name this thread's trace. */
    public Map<String, String> currentFields() {
        return active ? AgentApi.currentFields() : Map.of();
    }

    /** Puts this thread in the trace that a message's fields name, until the result is run. */
    public Runnable enter(Map<String, String> fields) {
        return active ? AgentApi.enter(fields) : () -> {};
    }

    /** Loaded only under the agent. */
    private static final class AgentApi implements TextMapGetter<Map<String, String>> {
        static boolean isBridged() {
            return Context.current().getClass().getName().startsWith("io.opentelemetry.javaagent.");
        }

        static Map<String, String> currentFields() {
            Map<String, String> fields = new HashMap<>();
            propagator().inject(Context.current(), fields, (carrier, name, value) -> fields.put(name, value));
            return fields;
        }

        @SuppressWarnings("MustBeClosedChecker")
        static Runnable enter(Map<String, String> fields) {
            return propagator().extract(Context.root(), fields, new AgentApi()).makeCurrent()::close;
        }

        private static TextMapPropagator propagator() {
            return GlobalOpenTelemetry.getPropagators().getTextMapPropagator();
        }

        @Override
        @SuppressWarnings("deprecation") // Older agents call it.
        public Iterable<String> keys(Map<String, String> fields) {
            return fields.keySet();
        }

        @Override
        public @Nullable String get(@Nullable Map<String, String> fields, String name) {
            return fields == null ? null : fields.get(name);
        }
    }
}
