package dev.tenon.mq.kafka;

import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import org.apache.kafka.common.TopicPartition;

/** Recent topic descriptions, so that most sends in a global transaction need no round trip to a broker. */
final class TopicCache {
    static final Duration LIFETIME = Duration.ofSeconds(3);

    private static final int MAX_TOPICS = 10_000;

    private record Entry(Topic topic, long expiresAt) {}

    private final Brokers brokers;
    private final Consumer<String> createOnDemand;
    private final Map<String, Entry> entries = new ConcurrentHashMap<>();

    /** @param createOnDemand names a topic to the brokers as a producer does, and waits for it to exist */
    TopicCache(Brokers brokers, Consumer<String> createOnDemand) {
        this.brokers = brokers;
        this.createOnDemand = createOnDemand;
    }

    /** Throws if the topic cannot be used. */
    Topic get(String name) {
        return recent(name).orElseGet(() -> reload(name));
    }

    /** Throws unless the partition exists. Unlike a send, this creates no topic. */
    void require(TopicPartition partition) {
        String name = partition.topic();
        recent(name)
                .filter(topic -> partition.partition() < topic.partitionCount())
                .orElseGet(() -> remember(name, brokers.describe(name)))
                .requirePartition(partition.partition());
    }

    Topic reload(String name) {
        entries.remove(name);
        Topic topic = brokers.describe(name);
        if (topic.isUnknown() && brokers.mayCreateTopicsOnDemand()) {
            createOnDemand.accept(name);
            topic = brokers.describe(name);
        }
        return remember(name, topic);
    }

    private Optional<Topic> recent(String name) {
        return Optional.ofNullable(entries.get(name))
                .filter(entry -> System.nanoTime() - entry.expiresAt() < 0)
                .map(Entry::topic);
    }

    private Topic remember(String name, Topic topic) {
        topic.requireUsable();
        if (entries.size() >= MAX_TOPICS) {
            entries.clear();
        }
        entries.put(name, new Entry(topic, System.nanoTime() + LIFETIME.toNanos()));
        return topic;
    }
}
