package dev.tenon.mq.kafka;

import dev.tenon.client.internal.Attempt;
import dev.tenon.client.internal.Client;
import dev.tenon.client.internal.MessageBranch;
import dev.tenon.client.internal.ResourceManager;
import dev.tenon.client.internal.ServedResource;
import dev.tenon.client.internal.Work;
import dev.tenon.proto.internal.KafkaBranch;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A Kafka cluster as a Tenon resource: takes branches, serves their phase two, and keeps the marker from expiring. */
final class KafkaResource implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(KafkaResource.class);

    private final Brokers brokers;
    private final Publisher publisher;
    private final ServedResource served;
    private final ScheduledExecutorService refresher;

    @SuppressWarnings("FutureReturnValueIgnored") // The task catches its own failures and ends with the executor.
    KafkaResource(Client client, String name, Settings settings, Brokers brokers, Publisher publisher) {
        this.brokers = brokers;
        this.publisher = publisher;
        served = client.serve(new Manager(name, brokers, publisher));
        refresher = Executors.newSingleThreadScheduledExecutor(task -> {
            Thread thread = new Thread(task, "tenon-kafka-marker-" + name);
            thread.setDaemon(true);
            return thread;
        });
        refresher.scheduleWithFixedDelay(
                this::refresh, 0, settings.markerRefresh().toMillis(), TimeUnit.MILLISECONDS);
    }

    ServedResource served() {
        return served;
    }

    Names names() {
        return publisher.names();
    }

    String kafkaClusterId() {
        return brokers.clusterId();
    }

    void enlist(Attempt attempt, KafkaBranch.Builder branch, String lane) {
        attempt.enlist(message(branch, lane));
    }

    MessageBranch message(KafkaBranch.Builder branch, String lane) {
        branch.setFormatVersion(StoredFormat.VERSION).setSeenMarker(publisher.seenMarkerId());
        return new MessageBranch(branch.build().toByteString(), lane, true);
    }

    private void refresh() {
        try {
            publisher.refreshMarker();
        } catch (RuntimeException e) {
            if (!refresher.isShutdown()) {
                LOG.warn("Cannot refresh the marker of resource '{}' now: {}", served.name(), e.toString());
            }
        }
    }

    @Override
    public void close() {
        refresher.shutdownNow();
        served.close();
        publisher.close();
    }

    private record Manager(@Override String name, Brokers brokers, Publisher publisher) implements ResourceManager {
        /** Another Kafka cluster under the same name would have another marker, and would get others' records. */
        @Override
        public String identity() {
            return "kafka:" + brokers.clusterId();
        }

        @Override
        public void finish(Work work) {
            if (work.isCommit()) {
                publisher.publish(work);
            } else {
                work.items().forEach(Work.Item::done);
            }
        }
    }
}
