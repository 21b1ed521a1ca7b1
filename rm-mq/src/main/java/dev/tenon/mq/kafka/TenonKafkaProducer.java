package dev.tenon.mq.kafka;

import dev.tenon.client.Tenon;
import dev.tenon.client.internal.Client;
import dev.tenon.client.internal.Participant;
import dev.tenon.mq.kafka.internal.FailedSends;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Properties;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import org.apache.kafka.clients.consumer.ConsumerGroupMetadata;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.Callback;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.Metric;
import org.apache.kafka.common.MetricName;
import org.apache.kafka.common.PartitionInfo;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.errors.TimeoutException;
import org.apache.kafka.common.metrics.KafkaMetric;
import org.apache.kafka.common.serialization.Serializer;
import org.apache.kafka.common.utils.Utils;
import org.jspecify.annotations.Nullable;

/**
 * A Kafka producer whose sends commit or roll back with the global transaction. Committed records reach
 * {@code read_committed} consumers exactly once. Outside a global transaction it is the stock {@link KafkaProducer}.
 *
 * <pre>{@code
 * Producer<String, String> audit = new TenonKafkaProducer<>(tenon, "audit", config);
 * tenon.run(() -> {
 *     orders.insert(order);
 *     audit.send(new ProducerRecord<>("orders", order.id(), order.json()));
 * });
 * }</pre>
 *
 * <p>It is thread-safe. Keep it open for the life of the application: while open, it also publishes what other
 * producers of the same resource name have committed.
 */
public final class TenonKafkaProducer<K, V> implements Producer<K, V> {
    private final Tenon tenon;
    private final Client client;
    private final Producer<K, V> stock;
    private final RecordPreparer<K, V> preparer;
    private final PlainSendOrder<K, V> order;
    private final boolean hasOwnTransactions;
    private final OffsetFence fence;
    private final Deque<AutoCloseable> parts = new ArrayDeque<>();
    private final AtomicBoolean closed = new AtomicBoolean();

    /**
     * Returns at once, whether or not Kafka and the coordinator are in reach.
     *
     * @param resource the same name in every instance of the service; it stays bound to one Kafka cluster
     * @param config as for {@link KafkaProducer}; no {@code transactional.id} is needed
     */
    public TenonKafkaProducer(Tenon tenon, String resource, Map<String, ?> config) {
        this(tenon, resource, config, null, null);
    }

    public TenonKafkaProducer(Tenon tenon, String resource, Properties config) {
        this(tenon, resource, config, null, null);
    }

    public TenonKafkaProducer(
            Tenon tenon,
            String resource,
            Properties config,
            @Nullable Serializer<K> keySerializer,
            @Nullable Serializer<V> valueSerializer) {
        this(tenon, resource, Utils.propsToMap(config), keySerializer, valueSerializer);
    }

    /** A serializer that is given here is used as it is; one that is null comes from the configuration. */
    public TenonKafkaProducer(
            Tenon tenon,
            String resource,
            Map<String, ?> config,
            @Nullable Serializer<K> keySerializer,
            @Nullable Serializer<V> valueSerializer) {
        this(tenon, resource, config, keySerializer, valueSerializer, KafkaProducer::new);
    }

    /** @param publishers makes the transactional producers of phase two */
    TenonKafkaProducer(
            Tenon tenon,
            String name,
            Map<String, ?> config,
            @Nullable Serializer<K> keySerializer,
            @Nullable Serializer<V> valueSerializer,
            Function<Map<String, Object>, Producer<byte[], byte[]>> publishers) {
        this.tenon = tenon;
        client = Client.of(tenon);
        KafkaClientSettings settings = new KafkaClientSettings(config, keySerializer, valueSerializer);
        hasOwnTransactions = settings.hasOwnTransactions();
        try {
            ProducerPlugins<K, V> plugins = new ProducerPlugins<>(settings, keySerializer, valueSerializer);
            parts.push(plugins);
            stock = new KafkaProducer<>(settings.forStockProducer(), plugins.keySerializer, plugins.valueSerializer);
            parts.push(stock);
            KafkaClusterAdmin cluster = new KafkaClusterAdmin(settings);
            parts.push(cluster);
            FencedProducerHolder fenced = new FencedProducerHolder(client, name, cluster, publishers);
            KafkaPublisher publisher = new KafkaPublisher(client, name, cluster, fenced);
            KafkaResource resource = new KafkaResource(client, name, settings.markerRefresh(), publisher);
            parts.push(resource);
            KnownTopics topics = new KnownTopics(name, cluster.topics(), publisher, stock::partitionsFor);
            parts.push(topics);
            order = new PlainSendOrder<>(resource.messages(), plugins, settings);
            preparer = new RecordPreparer<>(resource, plugins, topics, order, cluster);
            fence = new OffsetFence(resource, cluster, topics);
        } catch (RuntimeException e) {
            closeParts();
            throw e;
        }
    }

    @Override
    public Future<RecordMetadata> send(ProducerRecord<K, V> record) {
        return send(record, null);
    }

    /**
     * In a global transaction, checks the record and prepares it. The future is complete and the callback has run when
     * this returns. The metadata has the topic, partition, timestamp and sizes, but no offset: the record is published
     * after the commit. A send that fails makes the transaction roll back, even if nobody looks at the future.
     *
     * <p>Outside one, it first waits as {@link #awaitCommittedBefore} does, and fails as a send that timed out.
     */
    @Override
    public Future<RecordMetadata> send(ProducerRecord<K, V> record, @Nullable Callback callback) {
        Participant participant = participant();
        if (participant != null) {
            return preparer.send(participant, record, callback);
        }
        try {
            awaitCommittedBefore(record);
        } catch (TimeoutException e) {
            return FailedSends.report(record, callback, e, hasOwnTransactions);
        }
        return stock.send(record, callback);
    }

    /**
     * Waits until Kafka has the records with this one's key or partition that global transactions have sent through
     * this producer and committed. Call it before you send the record through another producer with the same settings.
     *
     * @throws TimeoutException after {@code max.block.ms}, or at once if such a record is parked
     */
    public void awaitCommittedBefore(ProducerRecord<K, V> record) {
        order.awaitEarlier(record);
    }

    /**
     * Commits the offsets that follow {@code consumed} with the transaction. In a global transaction, prefer this form:
     * it knows where the records start, so it refuses any that are already committed, however the consumer got them.
     * It waits for earlier transactions on the same partitions, so call it before the work.
     *
     * @throws OffsetConflictException if another transaction has committed some of the records
     */
    public void sendOffsetsToTransaction(ConsumerRecords<?, ?> consumed, ConsumerGroupMetadata groupMetadata) {
        Participant participant = participant();
        if (participant == null) {
            stock.sendOffsetsToTransaction(OffsetFence.offsetsAfter(consumed), groupMetadata);
        } else {
            fence.enlist(participant, consumed, groupMetadata.groupId(), participant.timeLeft());
        }
    }

    /** For the loop, which is in a global transaction. */
    void sendOffsetsAfter(Iterable<? extends ConsumerRecord<?, ?>> consumed, String group, Duration lockWait) {
        fence.enlist(Objects.requireNonNull(participant()), consumed, group, lockWait);
    }

    /**
     * In a global transaction, commits the offsets with it. After a rollback, seek back to the first records of the
     * poll and not to {@code Consumer.committed}, which may not show the previous commit yet.
     *
     * @throws OffsetConflictException if the offsets make no progress, or a rebalance has got in between
     */
    @Override
    public void sendOffsetsToTransaction(
            Map<TopicPartition, OffsetAndMetadata> offsets, ConsumerGroupMetadata groupMetadata) {
        Participant participant = participant();
        if (participant == null) {
            stock.sendOffsetsToTransaction(offsets, groupMetadata);
        } else {
            fence.enlist(participant, offsets, groupMetadata);
        }
    }

    /**
     * Part of {@code Producer} in {@code kafka-clients} 3.
     *
     * @deprecated It cannot tell a consumer that has been replaced. Pass the consumer's {@code groupMetadata()}.
     */
    @Deprecated
    @SuppressWarnings({"removal", "InlineMeSuggester"})
    public void sendOffsetsToTransaction(Map<TopicPartition, OffsetAndMetadata> offsets, String consumerGroupId) {
        sendOffsetsToTransaction(offsets, new ConsumerGroupMetadata(consumerGroupId));
    }

    /** Only for Kafka's own transactions, outside global ones. */
    @Override
    public void initTransactions() {
        stock.initTransactions();
    }

    /** @throws IllegalStateException in a global transaction */
    @Override
    public void beginTransaction() {
        refuseInGlobalTransaction("beginTransaction", "Sends already belong to it, so just send.");
        stock.beginTransaction();
    }

    /** @throws IllegalStateException in a global transaction */
    @Override
    public void commitTransaction() {
        refuseInGlobalTransaction("commitTransaction", "Use GlobalTransaction.commit(), or return from Tenon.run.");
        stock.commitTransaction();
    }

    /** @throws IllegalStateException in a global transaction */
    @Override
    public void abortTransaction() {
        refuseInGlobalTransaction("abortTransaction", "Use GlobalTransaction.rollback(), or throw from Tenon.run.");
        stock.abortTransaction();
    }

    /** Concerns only sends outside global transactions; the others have completed when they return. */
    @Override
    public void flush() {
        stock.flush();
    }

    @Override
    public List<PartitionInfo> partitionsFor(String topic) {
        return stock.partitionsFor(topic);
    }

    @Override
    public Map<MetricName, ? extends Metric> metrics() {
        return stock.metrics();
    }

    @Override
    public void registerMetricForSubscription(KafkaMetric metric) {
        stock.registerMetricForSubscription(metric);
    }

    @Override
    public void unregisterMetricFromSubscription(KafkaMetric metric) {
        stock.unregisterMetricFromSubscription(metric);
    }

    @Override
    public Uuid clientInstanceId(Duration timeout) {
        return stock.clientInstanceId(timeout);
    }

    @Override
    public void close() {
        close(Duration.ofMillis(Long.MAX_VALUE));
    }

    /**
     * Closes the stock producer within {@code timeout}, then publishes what is due for a few seconds at most. What is
     * left waits in the coordinator for another producer of this resource name.
     */
    @Override
    public void close(Duration timeout) {
        if (timeout.isNegative()) {
            throw new IllegalArgumentException("The timeout cannot be negative.");
        }
        if (closed.compareAndSet(false, true)) {
            // Closing it twice would close the user's serializers and interceptors twice.
            parts.remove(stock);
            try {
                stock.close(timeout);
            } finally {
                closeParts();
            }
        }
    }

    boolean isClosed() {
        return closed.get();
    }

    Tenon tenon() {
        return tenon;
    }

    private @Nullable Participant participant() {
        Participant participant = client.current();
        if (closed.get()) {
            IllegalStateException failure =
                    new IllegalStateException("Cannot perform operation after producer has been closed");
            if (participant != null) {
                participant.markRollbackOnly("a send failed: its Kafka producer is closed.", failure);
            }
            throw failure;
        }
        return participant;
    }

    private void refuseInGlobalTransaction(String method, String advice) {
        if (client.current() != null) {
            throw new IllegalStateException(
                    "Kafka's " + method + "() cannot be used inside a Tenon global transaction. " + advice);
        }
    }

    private void closeParts() {
        parts.forEach(part -> Utils.closeQuietly(part, "a part of the producer"));
    }
}
