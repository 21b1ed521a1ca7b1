package dev.tenon.mq.kafka;

import dev.tenon.mq.internal.KnownDestinations;
import java.util.function.Consumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.RetriableException;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;

/** The topics that sends have used. A send to one of them needs no broker. Each method throws if the topic is not valid. */
final class KnownTopics implements AutoCloseable {
    private final TopicAdmin admin;
    private final Consumer<String> createOnDemand;
    private final KnownDestinations<String, TopicMetadata> known;

    /** @param createOnDemand asks for a topic's metadata as a producer does, which has the brokers create it */
    KnownTopics(String resource, TopicAdmin admin, KafkaPublisher publisher, Consumer<String> createOnDemand) {
        this.admin = admin;
        this.createOnDemand = createOnDemand;
        known = new KnownDestinations<>(resource, name -> lookUp(name, publisher), KnownTopics::isOutage);
    }

    private TopicMetadata lookUp(String name, KafkaPublisher publisher) {
        TopicMetadata topic = admin.describeForSend(name);
        topic.requireUsable();
        // Both are cached from here on, so that later sends need no broker.
        publisher.identity();
        publisher.seenMarkerId();
        return topic;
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

    /** A missing topic is asked for again, in case it is new. */
    TopicMetadata reload(String name) {
        PollingBackoff backoff = new PollingBackoff(TopicAdmin.METADATA_LAG);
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
            if (!admin.mayCreateTopicsOnDemand()) {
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
