package dev.tenon.mq.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Locale;
import java.util.Map;
import java.util.Queue;
import org.apache.kafka.clients.producer.Partitioner;
import org.apache.kafka.clients.producer.ProducerInterceptor;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.Cluster;
import org.apache.kafka.common.ClusterResource;
import org.apache.kafka.common.ClusterResourceListener;
import org.apache.kafka.common.header.Headers;
import org.apache.kafka.common.serialization.Serializer;

/** A serializer, a partitioner and an interceptor whose work shows in the records. */
final class UserPlugins {
    private UserPlugins() {}

    public static final class Shouting implements Serializer<String> {
        @Override
        public byte[] serialize(String topic, String data) {
            return data.toUpperCase(Locale.ROOT).getBytes(UTF_8);
        }

        @Override
        public byte[] serialize(String topic, Headers headers, String data) {
            headers.add("style", "loud".getBytes(UTF_8));
            return serialize(topic, data);
        }
    }

    public static final class LastPartition implements Partitioner {
        @Override
        public int partition(String topic, Object key, byte[] keyBytes, Object value, byte[] bytes, Cluster cluster) {
            return cluster.availablePartitionsForTopic(topic).size() - 1;
        }

        @Override
        public void configure(Map<String, ?> configs) {}

        @Override
        public void close() {}
    }

    public static final class Exclaiming implements ProducerInterceptor<String, String>, ClusterResourceListener {
        private Queue<String> events;
        private volatile String clusterId;

        @Override
        public void onUpdate(ClusterResource cluster) {
            clusterId = cluster.clusterId();
        }

        @Override
        @SuppressWarnings("unchecked")
        public void configure(Map<String, ?> configs) {
            events = (Queue<String>) configs.get("events");
        }

        @Override
        public ProducerRecord<String, String> onSend(ProducerRecord<String, String> record) {
            return new ProducerRecord<>(record.topic(), record.value() + "!");
        }

        @Override
        public void onAcknowledgement(RecordMetadata metadata, Exception exception) {
            events.add(clusterId == null ? "knows no cluster" : "acknowledged " + metadata.partition());
        }

        @Override
        public void close() {
            events.add("closed");
        }
    }
}
