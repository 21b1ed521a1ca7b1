package dev.tenon.mq.kafka;

import dev.tenon.mq.internal.KnownDestinations;
import java.util.function.Consumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.RetriableException;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;

/** The topics that sends have used. A send to one of them needs no broker. Each method throws if the topic is not valid. */
final class KnownTopics implements AutoCloseable {
    private final KafkaClusterAdmin brokers;
    private final Consumer<String> createOnDemand;
    private final KnownDestinations<String, TopicMetadata> known;

    /** @param createOnDemand names a topic to the brokers as a producer does, and waits for it to exist */
    KnownTopics(String resource, KafkaClusterAdmin brokers, KafkaPublisher publisher, Consumer<String> createOnDemand) {
        this.brokers = brokers;
        this.createOnDemand = createOnDemand;
        known = new KnownDestinations<>(
                resource,
                name -> {
                    TopicMetadata topic = brokers.describeForSend(name);
                    topic.requireUsable();
                    // Every send needs these two as well, and they are remembered.
                    publisher.identity();
                    publisher.seenMarkerId();
                    return topic;
                },
                KnownTopics::isOutage);
    }

    static boolean isOutage(Exception failure) {
        return failure instanceof RetriableException && !(failure instanceof UnknownTopicOrPartitionException);
    }

    TopicMetadata get(String name) {
        try {
            return KafkaFailures.unchecked(() -> known.get(name));
        } catch (UnknownTopicOrPartitionException notYet) {
            return reloadOrCreate(name);
        }
    }

    /** Throws unless the partition exists. Unlike a send, this creates no topic. */
    void require(TopicPartition partition) {
        try {
            KafkaFailures.unchecked(() -> known.get(partition.topic())).requirePartition(partition.partition());
        } catch (UnknownTopicOrPartitionException notYet) {
            reload(partition.topic()).requirePartition(partition.partition());
        }
    }

    /** A topic that seems to be missing is asked for again before that is believed. */
    TopicMetadata reload(String name) {
        PollingBackoff backoff = new PollingBackoff(KafkaClusterAdmin.METADATA_LAG);
        while (true) {
            try {
                return KafkaFailures.unchecked(() -> known.reload(name));
            } catch (UnknownTopicOrPartitionException missing) {
                if (!backoff.pauseIfTimeLeft()) {
                    throw missing;
                }
            }
        }
    }

    private TopicMetadata reloadOrCreate(String name) {
        try {
            return reload(name);
        } catch (UnknownTopicOrPartitionException missing) {
            if (!brokers.mayCreateTopicsOnDemand()) {
                throw missing;
            }
            createOnDemand.accept(name);
            return reload(name);
        }
    }

    @Override
    public void close() {
        known.close();
    }
}
