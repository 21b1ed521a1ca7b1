package dev.tenon.client;

import dev.tenon.client.internal.Client;
import dev.tenon.client.internal.ClientHolder;
import dev.tenon.client.internal.ClientSettings;
import dev.tenon.client.internal.Credentials;
import dev.tenon.client.internal.Participant;
import dev.tenon.client.internal.ThreadContext;
import dev.tenon.proto.internal.Address;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * An application's link to a Tenon cluster. Make one and share it: it is thread-safe, and connects and reconnects in
 * the background.
 *
 * <pre>{@code
 * Tenon tenon = Tenon.connect("127.0.0.1:7420");
 * tenon.run(() -> {
 *     orders.insert(order);
 *     events.send(message);
 * });
 * }</pre>
 */
public final class Tenon extends ClientHolder implements AutoCloseable {
    private final Client client;
    private final Duration defaultTimeout;

    private Tenon(Client client, Duration defaultTimeout) {
        super(client);
        this.client = client;
        this.defaultTimeout = defaultTimeout;
    }

    /**
     * Returns at once, whether or not a coordinator is in reach.
     *
     * @param addresses {@code host:port}, comma-separated for a cluster
     */
    public static Tenon connect(String addresses) {
        return builder().address(addresses).build();
    }

    public static Builder builder() {
        return new Builder();
    }

    public GlobalTransaction begin() {
        return begin(TransactionOptions.defaults());
    }

    /**
     * Begins a global transaction on this thread. Inside one, it returns a part of that one and ignores the options.
     *
     * @throws CoordinatorUnavailableException if no coordinator is in reach
     */
    public GlobalTransaction begin(TransactionOptions options) {
        Participant outer = client.current();
        Participant participant =
                outer == null ? client.initiate(options.label(), options.timeoutOr(defaultTimeout)) : outer;
        return new GlobalTransaction(participant, client.context().enter(participant), outer == null);
    }

    public <E extends Throwable> void run(Action<E> work) throws E {
        run(TransactionOptions.defaults(), work);
    }

    /** Like {@link #call(TransactionOptions, Computation)}, for work with no result. */
    public <E extends Throwable> void run(TransactionOptions options, Action<E> work) throws E {
        call(options, resultless(work));
    }

    public <T extends @Nullable Object, E extends Throwable> T call(Computation<T, E> work) throws E {
        return call(TransactionOptions.defaults(), work);
    }

    /**
     * Runs the work in a global transaction: commits if it returns, and rolls back if it throws. Trouble in rolling
     * back is attached to the work's exception as suppressed.
     *
     * @see GlobalTransaction#commit()
     */
    public <T extends @Nullable Object, E extends Throwable> T call(TransactionOptions options, Computation<T, E> work)
            throws E {
        GlobalTransaction transaction = begin(options);
        T result;
        try {
            result = work.call();
        } catch (Throwable failure) {
            transaction.abort(failure);
            throw failure;
        }
        transaction.commit();
        return result;
    }

    /** Like {@link #joinAndCall}, for work with no result. */
    public <E extends Throwable> void join(Xid xid, Action<E> work) throws E {
        joinAndCall(xid, resultless(work));
    }

    /**
     * Runs the work as part of a transaction that another service began. If it throws, the whole transaction rolls
     * back.
     *
     * @see Participation#complete()
     */
    public <T extends @Nullable Object, E extends Throwable> T joinAndCall(Xid xid, Computation<T, E> work) throws E {
        Participation part = attach(xid);
        T result;
        try {
            result = work.call();
        } catch (Throwable failure) {
            part.abort(failure);
            throw failure;
        }
        part.complete();
        return result;
    }

    /**
     * Makes another service's transaction current on this thread, for code that cannot wrap the work in a lambda.
     *
     * @throws CoordinatorUnavailableException if no coordinator is in reach
     * @throws TenonException if the xid is from another cluster
     */
    public Participation attach(Xid xid) {
        Participant outer = client.current();
        Participant participant = outer != null && outer.xid().equals(xid.raw()) ? outer : client.join(xid.raw());
        return new Participation(participant, client.context().enter(participant), !participant.equals(outer));
    }

    /** Like {@link #callWithGlobalLock}, for work with no result. */
    public <E extends Throwable> void withGlobalLock(Action<E> work) throws E {
        callWithGlobalLock(resultless(work));
    }

    /**
     * Runs local work, outside any global transaction, that respects global row locks: it does not commit a write to a
     * row that an unfinished global transaction has written, or read one with {@code FOR UPDATE}. Inside a global
     * transaction it only runs the work.
     */
    public <T extends @Nullable Object, E extends Throwable> T callWithGlobalLock(Computation<T, E> work) throws E {
        try (ThreadContext.Scope scope = client.context().enterLockScope()) {
            return work.call();
        }
    }

    /** The global transaction that this thread works in. */
    public Optional<Xid> current() {
        return Optional.ofNullable(client.current()).map(participant -> new Xid(participant.shareXid()));
    }

    /**
     * Asks the coordinator where a transaction stands.
     *
     * @throws CoordinatorUnavailableException if no coordinator answers
     */
    public Status status(Xid xid) {
        return new Status(client.status(xid.raw()));
    }

    /** Finishes the phase-two work that is due, for a few seconds at most, and disconnects. */
    @Override
    public void close() {
        client.close();
    }

    private static <E extends Throwable> Computation<@Nullable Void, E> resultless(Action<E> work) {
        return () -> {
            work.run();
            return null;
        };
    }

    /** Every setting has a default. */
    public static final class Builder {
        private List<Address> addresses = List.of(new Address("127.0.0.1", Address.DEFAULT_PORT));
        private Duration defaultTimeout = Duration.ofSeconds(60);
        private Duration reconnectWait = Duration.ofSeconds(5);
        private Duration rollbackWait = Duration.ofSeconds(10);
        private Duration joinWait = Duration.ofSeconds(5);
        private Credentials credentials = Credentials.NONE;

        private Builder() {}

        /** Where the coordinators listen: {@code host:port}, comma-separated. By default {@code 127.0.0.1:7420}. */
        public Builder address(String addresses) {
            this.addresses = Address.parseAll(addresses);
            return this;
        }

        /** The timeout of transactions whose options name none. By default 60 s. */
        public Builder defaultTimeout(Duration timeout) {
            defaultTimeout = TransactionOptions.positive("defaultTimeout", timeout);
            return this;
        }

        /**
         * How long after losing the coordinator calls wait for it or its successor. From then on they fail at once,
         * until one is back. By default 5 s.
         */
        public Builder reconnectWait(Duration wait) {
            reconnectWait = TransactionOptions.positive("reconnectWait", wait);
            return this;
        }

        /** How long a rollback waits for the undo before it returns. By default 10 s. */
        public Builder rollbackWait(Duration wait) {
            rollbackWait = TransactionOptions.positive("rollbackWait", wait);
            return this;
        }

        /** How long a commit waits for participants that are still at work before it rolls back. By default 5 s. */
        public Builder joinWait(Duration wait) {
            joinWait = TransactionOptions.positive("joinWait", wait);
            return this;
        }

        /** The coordinators' client token. White space around it is ignored, so a file's text will do. */
        public Builder token(String token) {
            credentials = credentials.withToken(token);
            return this;
        }

        /** Connects over TLS, and trusts the authorities that the JVM trusts. The host name is verified. */
        public Builder tls() {
            credentials = credentials.withTls(null);
            return this;
        }

        /** Connects over TLS, and trusts only the certificates in this PEM file. The host name is verified. */
        public Builder tls(Path trustedCertificates) {
            credentials = credentials.withTls(trustedCertificates);
            return this;
        }

        public Tenon build() {
            return new Tenon(
                    new Client(new ClientSettings(addresses, reconnectWait, rollbackWait, joinWait, credentials)),
                    defaultTimeout);
        }
    }
}
