package dev.tenon.testkit.kafka;

import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;

/** A topic of text records, read with a stock consumer. Reads return records by partition, then by offset. */
public final class KafkaTopic {
    private static final Duration PATIENCE = Duration.ofSeconds(90);

    private final KafkaBroker broker;
    private final String name;
    private final List<TopicPartition> partitions;

    KafkaTopic(KafkaBroker broker, String name, int partitionCount) {
        this(
                broker,
                name,
                IntStream.range(0, partitionCount)
                        .mapToObj(number -> new TopicPartition(name, number))
                        .toList());
    }

    private KafkaTopic(KafkaBroker broker, String name, List<TopicPartition> partitions) {
        this.broker = broker;
        this.name = name;
        this.partitions = partitions;
    }

    /** Reads one partition, as when the others have no leader. */
    public KafkaTopic only(int partition) {
        return new KafkaTopic(broker, name, List.of(partition(partition)));
    }

    public String name() {
        return name;
    }

    public TopicPartition partition(int number) {
        return new TopicPartition(name, number);
    }

    /** Appends records with a stock producer. */
    public void append(int partition, List<String> values) {
        try (Producer<String, String> producer = new KafkaProducer<>(broker.producerConfig())) {
            for (String value : values) {
                var unused = producer.send(new ProducerRecord<>(name, partition, null, value));
            }
        }
    }

    /** What a {@code read_committed} consumer can read now. */
    public List<String> values() {
        return awaitValues(0);
    }

    /** Waits for {@code count} committed records, then returns all that can be read, which may be more. */
    public List<String> awaitValues(int count) {
        return awaitRecords(count).stream().map(ConsumerRecord::value).toList();
    }

    /** As {@link #awaitValues}, with keys, headers and positions. */
    public List<ConsumerRecord<String, String>> awaitRecords(int count) {
        return read("read_committed", count);
    }

    /** What a {@code read_uncommitted} consumer can read now. */
    public List<String> uncommittedValues() {
        return read("read_uncommitted", 0).stream().map(ConsumerRecord::value).toList();
    }

    /** The group's committed offset, or -1 if it has none. */
    public long committedOffset(String group, int partition) {
        OffsetAndMetadata committed = KafkaBroker.await(
                        broker.admin().listConsumerGroupOffsets(group).partitionsToOffsetAndMetadata())
                .get(partition(partition));
        return committed == null ? -1 : committed.offset();
    }

    private List<ConsumerRecord<String, String>> read(String isolation, int atLeast) {
        Map<String, Object> config = broker.consumerConfig();
        config.put("isolation.level", isolation);
        Instant deadline = Instant.now().plus(PATIENCE);
        List<ConsumerRecord<String, String>> records = new ArrayList<>();
        try (Consumer<String, String> consumer = new KafkaConsumer<>(config)) {
            consumer.assign(partitions);
            while (records.size() < atLeast || !atEnd(consumer)) {
                if (Instant.now().isAfter(deadline)) {
                    throw new AssertionError("Expected " + atLeast + " records in " + name + ", but read " + records);
                }
                consumer.poll(Duration.ofMillis(50)).forEach(records::add);
            }
        }
        records.sort(Comparator.comparingInt(ConsumerRecord::partition));
        return records;
    }

    private boolean atEnd(Consumer<String, String> consumer) {
        return consumer.endOffsets(partitions).entrySet().stream()
                .allMatch(end -> consumer.position(end.getKey()) >= end.getValue());
    }
}
