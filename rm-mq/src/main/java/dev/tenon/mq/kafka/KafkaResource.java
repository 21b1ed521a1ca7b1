package dev.tenon.mq.kafka;

import com.google.protobuf.ByteString;
import dev.tenon.client.internal.Client;
import dev.tenon.mq.internal.MessageResource;
import dev.tenon.proto.internal.KafkaBranch;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.time.Duration;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A Kafka cluster as a Tenon resource: ties each branch to the marker, and keeps the marker from expiring. */
final class KafkaResource implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(KafkaResource.class);

    private final KafkaPublisher publisher;
    private final MessageResource messages;
    private final ScheduledExecutorService refresher;

    @SuppressWarnings("FutureReturnValueIgnored") // The task catches its own failures and ends with the executor.
    KafkaResource(Client client, String name, Duration refreshInterval, KafkaPublisher publisher) {
        this.publisher = publisher;
        messages = new MessageResource(client, name, publisher);
        refresher = Executors.newSingleThreadScheduledExecutor(
                new DefaultThreadFactory("tenon-kafka-marker-" + name, true));
        refresher.scheduleWithFixedDelay(() -> refresh(name), 0, refreshInterval.toMillis(), TimeUnit.MILLISECONDS);
    }

    MessageResource messages() {
        return messages;
    }

    KafkaResourceNames names() {
        return publisher.names();
    }

    ByteString payload(KafkaBranch.Builder branch) {
        return branch.setFormatVersion(KafkaFormatVersion.VERSION)
                .setSeenMarker(publisher.seenMarkerId())
                .build()
                .toByteString();
    }

    private void refresh(String name) {
        try {
            publisher.refreshMarker();
        } catch (RuntimeException e) {
            if (!refresher.isShutdown()) {
                LOG.warn("Cannot refresh the marker of resource '{}' now: {}", name, e.toString());
            }
        }
    }

    @Override
    public void close() {
        refresher.shutdownNow();
        messages.close();
    }
}
