package dev.tenon.client;

import dev.tenon.proto.internal.Formats;
import dev.tenon.proto.internal.Wire;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** How to run one global transaction. Immutable: each method returns a changed copy. */
public final class TransactionOptions {
    private static final TransactionOptions DEFAULTS = new TransactionOptions(Wire.Label.getDefaultInstance(), null);

    private final Wire.Label label;
    private final @Nullable Duration timeout;

    private TransactionOptions(Wire.Label label, @Nullable Duration timeout) {
        this.label = label;
        this.timeout = timeout;
    }

    /** No name, and the timeout given to {@link Tenon.Builder#defaultTimeout}. */
    public static TransactionOptions defaults() {
        return DEFAULTS;
    }

    /** What operators see it as, such as {@code "place-order"}. */
    public TransactionOptions withName(String name) {
        return new TransactionOptions(
                label.toBuilder().setName(bounded("name", name)).build(), timeout);
    }

    /** Your own id for this piece of business, such as an order number. */
    public TransactionOptions withBusinessKey(String key) {
        return new TransactionOptions(
                label.toBuilder().setBusinessKey(bounded("business key", key)).build(), timeout);
    }

    /** The coordinator rolls the transaction back if it is still undecided after this long. */
    public TransactionOptions withTimeout(Duration timeout) {
        return new TransactionOptions(label, positive("timeout", timeout));
    }

    Wire.Label label() {
        return label;
    }

    Duration timeoutOr(Duration fallback) {
        return timeout == null ? fallback : timeout;
    }

    static Duration positive(String setting, Duration value) {
        if (value.compareTo(Duration.ofMillis(1)) < 0) {
            throw new IllegalArgumentException("The " + setting + " must be at least 1 ms, but is " + value + ".");
        }
        return value;
    }

    private static String bounded(String what, String text) {
        if (text.length() > Formats.MAX_NAME_CHARS) {
            throw new IllegalArgumentException("The transaction's " + what + " has " + text.length()
                    + " characters; the limit is " + Formats.MAX_NAME_CHARS + ".");
        }
        return text;
    }
}
