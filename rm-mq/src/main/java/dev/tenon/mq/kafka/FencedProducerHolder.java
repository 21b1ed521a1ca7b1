package dev.tenon.mq.kafka;

import dev.tenon.client.TenonException;
import dev.tenon.client.internal.Client;
import dev.tenon.client.internal.PhaseTwoWork;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import org.apache.kafka.clients.producer.Producer;
import org.jspecify.annotations.Nullable;

/** Keeps a resource's {@link FencedProducer} from one batch to the next. Only {@link #close} is thread-safe. */
final class FencedProducerHolder implements AutoCloseable {
    /** Twice what the coordinator seals of several transactions. */
    private static final long LARGE_BATCH_BYTES = 2 << 20;

    /** Changing the producer's timeouts takes a new producer, so the long ones stay for a while. */
    private static final long LONG_TIMEOUTS_NANOS = TimeUnit.MINUTES.toNanos(1);

    private final Client client;
    private final String resource;
    private final KafkaClusterAdmin cluster;
    private final Function<Map<String, Object>, Producer<byte[], byte[]>> factory;
    private boolean longTimeouts;
    private long largeBatchAtNanos;
    private volatile @Nullable FencedProducer current;
    private volatile boolean closed;

    FencedProducerHolder(
            Client client,
            String resource,
            KafkaClusterAdmin cluster,
            Function<Map<String, Object>, Producer<byte[], byte[]>> factory) {
        this.client = client;
        this.resource = resource;
        this.cluster = cluster;
        this.factory = factory;
    }

    KafkaResourceNames names() {
        return new KafkaResourceNames(client.clusterId(), resource);
    }

    boolean isHolding() {
        return current != null;
    }

    /** Makes one if there is none, which fences the producers of other instances. */
    FencedProducer get() {
        FencedProducer held = current;
        if (held == null) {
            held = create();
            if (!held.initialize(cluster.settings().adminTimeout())) {
                // Another instance may have fenced this one during the wait, so fence again and go on without waiting.
                release();
                held = create();
                if (!held.initialize(Duration.ZERO)) {
                    held.eraseMarker();
                }
            }
        }
        return held;
    }

    void release() {
        FencedProducer held = current;
        current = null;
        if (held != null) {
            held.close();
        }
    }

    void fitTimeoutsTo(PhaseTwoWork work) {
        boolean large =
                work.items().stream().mapToLong(item -> item.payload().size()).sum() > LARGE_BATCH_BYTES;
        if (large) {
            largeBatchAtNanos = System.nanoTime();
        }
        if (large != longTimeouts && (large || System.nanoTime() - largeBatchAtNanos > LONG_TIMEOUTS_NANOS)) {
            longTimeouts = large;
            release();
        }
    }

    /** Goes back to the short timeouts if the broker has refused the long ones. Returns whether it did. */
    boolean adaptTo(RuntimeException failure) {
        boolean refused = longTimeouts && KafkaFailures.isTransactionTimeoutRefused(failure);
        longTimeouts &= !refused;
        return refused;
    }

    @Override
    public void close() {
        closed = true;
        release();
    }

    private FencedProducer create() {
        requireOpen();
        TransactionalId id = TransactionalId.firstFree(cluster, names());
        Map<String, Object> config = cluster.settings().forPublisher(id.name(), longTimeouts);
        FencedProducer made = new FencedProducer(factory.apply(config), id);
        current = made;
        requireOpen();
        return made;
    }

    private void requireOpen() {
        if (closed) {
            throw new TenonException("The Kafka producer of resource '" + resource + "' is closed.");
        }
    }
}
