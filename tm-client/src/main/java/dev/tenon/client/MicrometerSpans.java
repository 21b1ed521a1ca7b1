package dev.tenon.client;

import dev.tenon.proto.internal.RawXid;
import dev.tenon.proto.internal.Wire;
import io.micrometer.observation.Observation;
import io.micrometer.observation.ObservationRegistry;
import java.util.Locale;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Reports transactions as Micrometer observations. Only loaded when the application asks for them. */
record MicrometerSpans(Supplier<ObservationRegistry> registry) implements Spans {
    @Override
    public Span transaction(RawXid xid, Wire.Label label) {
        String name = label.getName().isEmpty() ? "unnamed" : label.getName();
        Observation observation = create("tenon.transaction", xid)
                .contextualName("tenon " + name)
                .lowCardinalityKeyValue("tenon.name", name);
        if (!label.getBusinessKey().isEmpty()) {
            observation.highCardinalityKeyValue("tenon.business-key", label.getBusinessKey());
        }
        return new Observed(observation.start());
    }

    @Override
    public Span participation(RawXid xid) {
        return new Observed(
                create("tenon.participation", xid).contextualName("tenon join").start());
    }

    private Observation create(String name, RawXid xid) {
        return Observation.createNotStarted(name, registry.get()).highCardinalityKeyValue("tenon.xid", xid.toString());
    }

    private record Observed(Observation observation) implements Span {
        @Override
        public <T extends @Nullable Object, E extends Throwable> T around(Computation<T, E> work) throws E {
            try (Observation.Scope scope = observation.openScope()) {
                return work.call();
            }
        }

        @Override
        public void end(LocalOutcome outcome, @Nullable Throwable failure) {
            if (failure != null) {
                observation.error(failure);
            }
            observation
                    .lowCardinalityKeyValue("tenon.outcome", outcome.name().toLowerCase(Locale.ROOT))
                    .stop();
        }
    }
}
