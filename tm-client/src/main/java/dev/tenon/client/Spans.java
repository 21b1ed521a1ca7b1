package dev.tenon.client;

import dev.tenon.proto.internal.RawXid;
import dev.tenon.proto.internal.Wire;
import org.jspecify.annotations.Nullable;

/** Reports transactions to the application's tracing and metrics. It keeps Micrometer optional. */
interface Spans {
    Spans NONE = new Spans() {};

    default Span transaction(RawXid xid, Wire.Label label) {
        return Span.NONE;
    }

    default Span participation(RawXid xid) {
        return Span.NONE;
    }

    interface Span {
        Span NONE = new Span() {};

        /** Runs the work with this span as the parent of those that the work starts. */
        default <T extends @Nullable Object, E extends Throwable> T around(Computation<T, E> work) throws E {
            return work.call();
        }

        default void end(LocalOutcome outcome, @Nullable Throwable failure) {}
    }
}
