package dev.tenon.client;

import dev.tenon.proto.internal.Formats;
import dev.tenon.proto.internal.Wire;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** How to run one global transaction. Immutable: each method returns a changed copy. */
public final class TransactionOptions {
    private static final TransactionOptions DEFAULTS =
            new TransactionOptions(Wire.Label.getDefaultInstance(), null, Propagation.REQUIRED, Map.of(), false, 0);

    private final Wire.Label label;
    private final @Nullable Duration timeout;
    private final Propagation propagation;
    private final Map<Class<?>, Boolean> rollbackRules;
    private final boolean dirtyReads;
    private final int retries;

    private TransactionOptions(
            Wire.Label label,
            @Nullable Duration timeout,
            Propagation propagation,
            Map<Class<?>, Boolean> rollbackRules,
            boolean dirtyReads,
            int retries) {
        this.label = label;
        this.timeout = timeout;
        this.propagation = propagation;
        this.rollbackRules = rollbackRules;
        this.dirtyReads = dirtyReads;
        this.retries = retries;
    }

    /**
     * No name, the timeout given to {@link Tenon.Builder#defaultTimeout}, {@link Propagation#REQUIRED}, and a rollback
     * on every exception, checked or not.
     */
    public static TransactionOptions defaults() {
        return DEFAULTS;
    }

    /** What operators see it as, such as {@code "place-order"}. */
    public TransactionOptions withName(String name) {
        Wire.Label named = label.toBuilder().setName(bounded("name", name)).build();
        return new TransactionOptions(named, timeout, propagation, rollbackRules, dirtyReads, retries);
    }

    /** Your own id for this piece of business, such as an order number. */
    public TransactionOptions withBusinessKey(String key) {
        Wire.Label.Builder keyed = label.toBuilder().setBusinessKey(bounded("business key", key));
        return new TransactionOptions(keyed.build(), timeout, propagation, rollbackRules, dirtyReads, retries);
    }

    /** The coordinator rolls the transaction back if it is still undecided after this long. */
    public TransactionOptions withTimeout(Duration timeout) {
        return new TransactionOptions(
                label, positive("timeout", timeout), propagation, rollbackRules, dirtyReads, retries);
    }

    public TransactionOptions withPropagation(Propagation propagation) {
        return new TransactionOptions(
                label, timeout, Objects.requireNonNull(propagation), rollbackRules, dirtyReads, retries);
    }

    /**
     * When the work throws this or a subclass, the transaction commits and the exception still reaches the caller. Of
     * several rules, the one for the nearest superclass counts.
     */
    public TransactionOptions withNoRollbackFor(Class<? extends Throwable> type) {
        return withRule(type, false);
    }

    /** Makes an exception to a wider {@link #withNoRollbackFor}. */
    public TransactionOptions withRollbackFor(Class<? extends Throwable> type) {
        return withRule(type, true);
    }

    /**
     * No read of this transaction is validated, in any service. It never waits or fails because of what it read, and
     * may commit on data that is rolled back. For reports. Inside another transaction, that one's choice stays.
     */
    public TransactionOptions withDirtyReads() {
        return new TransactionOptions(label, timeout, propagation, rollbackRules, true, retries);
    }

    /**
     * Has {@code run} and {@code call} run the work again, in a new transaction, after a {@link ReadConflictException
     * read conflict}: at most this many times. The work must be safe to repeat, apart from what Tenon rolls back. Inside
     * another transaction it runs once, and only the outermost is repeated.
     */
    public TransactionOptions withRetries(int retries) {
        if (retries < 0) {
            throw new IllegalArgumentException("The number of retries cannot be negative, but is " + retries + ".");
        }
        return new TransactionOptions(label, timeout, propagation, rollbackRules, dirtyReads, retries);
    }

    boolean dirtyReads() {
        return dirtyReads;
    }

    int retries() {
        return retries;
    }

    Wire.Label label() {
        return label;
    }

    Duration timeoutOr(Duration fallback) {
        return timeout == null ? fallback : timeout;
    }

    Propagation propagation() {
        return propagation;
    }

    /** Whether work that throws this rolls back, by the rules given here. */
    public boolean rollsBackOn(Throwable failure) {
        for (Class<?> type = failure.getClass(); type != null; type = type.getSuperclass()) {
            Boolean rule = rollbackRules.get(type);
            if (rule != null) {
                return rule;
            }
        }
        return true;
    }

    static Duration positive(String setting, Duration value) {
        if (value.compareTo(Duration.ofMillis(1)) < 0) {
            throw new IllegalArgumentException("The " + setting + " must be at least 1 ms, but is " + value + ".");
        }
        return value;
    }

    private TransactionOptions withRule(Class<? extends Throwable> type, boolean rollBack) {
        Map<Class<?>, Boolean> rules = new HashMap<>(rollbackRules);
        if (Objects.equals(rules.put(type, rollBack), !rollBack)) {
            throw new IllegalArgumentException(
                    type.getName() + " is listed both to roll back and not to. Remove one of the two rules.");
        }
        return new TransactionOptions(label, timeout, propagation, Map.copyOf(rules), dirtyReads, retries);
    }

    private static String bounded(String what, String text) {
        if (text.length() > Formats.MAX_NAME_CHARS) {
            throw new IllegalArgumentException("The transaction's " + what + " has " + text.length()
                    + " characters; the limit is " + Formats.MAX_NAME_CHARS + ".");
        }
        return text;
    }
}
