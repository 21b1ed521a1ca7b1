package dev.tenon.mq.kafka;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import org.apache.kafka.clients.producer.Partitioner;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerConfig;
import org.apache.kafka.clients.producer.ProducerInterceptor;
import org.apache.kafka.common.ClusterResource;
import org.apache.kafka.common.ClusterResourceListener;
import org.apache.kafka.common.internals.Plugin;
import org.apache.kafka.common.metrics.Metrics;
import org.apache.kafka.common.serialization.Serializer;
import org.apache.kafka.common.utils.Utils;
import org.jspecify.annotations.Nullable;

/**
 * The user's classes that shape a record. The serializers are shared with the stock producer, which closes them. It
 * takes no ready-made partitioner or interceptors, so sends in global transactions have instances of their own.
 */
final class ProducerPlugins<K, V> implements AutoCloseable {
    /** From {@code kafka-clients} 4.1, plug-ins can have metrics, and interceptors see an acknowledgement's headers. */
    static final boolean CLIENT_AT_LEAST_4_1 =
            Producer.class.getResource("/org/apache/kafka/common/metrics/Monitorable.class") != null;

    final Serializer<K> keySerializer;
    final Serializer<V> valueSerializer;
    final @Nullable Partitioner partitioner;
    final InterceptorChain<K, V> interceptors;

    private final Metrics metrics = new Metrics();
    private final List<AutoCloseable> owned = new ArrayList<>();
    private final Queue<ClusterResourceListener> awaitingCluster = new ArrayDeque<>();

    @SuppressWarnings("unchecked") // As in the stock producer, the configured classes are taken on trust.
    ProducerPlugins(KafkaClientSettings settings, @Nullable Serializer<K> keys, @Nullable Serializer<V> values) {
        ProducerConfig config = settings.parsed();
        Map<String, Object> pluginConfig = settings.forPlugins();
        keySerializer = keys != null ? keys : serializer(settings, ProducerConfig.KEY_SERIALIZER_CLASS_CONFIG, true);
        valueSerializer =
                values != null ? values : serializer(settings, ProducerConfig.VALUE_SERIALIZER_CLASS_CONFIG, false);
        partitioner =
                config.getConfiguredInstance(ProducerConfig.PARTITIONER_CLASS_CONFIG, Partitioner.class, pluginConfig);
        if (partitioner != null) {
            own(partitioner, ProducerConfig.PARTITIONER_CLASS_CONFIG);
        }
        List<ProducerInterceptor<K, V>> chain = new ArrayList<>();
        for (ProducerInterceptor<?, ?> interceptor : config.getConfiguredInstances(
                ProducerConfig.INTERCEPTOR_CLASSES_CONFIG, ProducerInterceptor.class, pluginConfig)) {
            chain.add((ProducerInterceptor<K, V>) interceptor);
            own(interceptor, ProducerConfig.INTERCEPTOR_CLASSES_CONFIG);
            if (interceptor instanceof ClusterResourceListener listener) {
                awaitingCluster.add(listener);
            }
        }
        interceptors = new InterceptorChain<>(chain);
    }

    @SuppressWarnings("unchecked")
    private static <T> Serializer<T> serializer(KafkaClientSettings settings, String key, boolean forKeys) {
        Serializer<T> serializer = settings.parsed().getConfiguredInstance(key, Serializer.class);
        serializer.configure(settings.forPlugins(), forKeys);
        return serializer;
    }

    private void own(AutoCloseable plugin, String setting) {
        owned.add(CLIENT_AT_LEAST_4_1 ? Plugin.wrapInstance(plugin, metrics, setting) : plugin);
    }

    /** Tells the interceptors that ask for it which cluster they serve, once, before the first record is prepared. */
    synchronized void announceCluster(String kafkaClusterId) {
        while (!awaitingCluster.isEmpty()) {
            awaitingCluster.remove().onUpdate(new ClusterResource(kafkaClusterId));
        }
    }

    @Override
    public void close() {
        owned.forEach(plugin -> Utils.closeQuietly(plugin, "a producer plug-in"));
        metrics.close();
    }
}
