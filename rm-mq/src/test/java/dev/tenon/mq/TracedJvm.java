package dev.tenon.mq;

import dev.tenon.testkit.ChildJvm;
import dev.tenon.testkit.ServerClassPath;

/** A JVM under the OpenTelemetry Java agent, which prints its spans. */
public final class TracedJvm {
    private TracedJvm() {}

    /** Turns on one instrumentation, by the agent's name for the broker's client */
    public static ChildJvm of(Class<?> main, String instrumentation) {
        return ChildJvm.of(main)
                .options("-javaagent:" + ServerClassPath.of("opentelemetry-agent"))
                .property("otel.traces.exporter", "console")
                .property("otel.metrics.exporter", "none")
                .property("otel.logs.exporter", "none")
                // Matching every class against every other instrumentation would take most of a test's time.
                .property("otel.instrumentation.common.default-enabled", false)
                .property("otel.instrumentation.opentelemetry-api.enabled", true)
                .property("otel.instrumentation." + instrumentation + ".enabled", true);
    }
}
