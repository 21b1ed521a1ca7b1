package dev.tenon.mq.kafka;

import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import org.apache.kafka.clients.admin.AdminClientConfig;
import org.apache.kafka.clients.producer.ProducerConfig;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.common.config.ConfigException;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/** The user's producer settings, and those derived from them for the clients that work behind the scenes. */
final class Settings {
    static final String MARKER_REFRESH = "tenon.marker.refresh.ms";

    private static final Duration DEFAULT_MARKER_REFRESH = Duration.ofMinutes(10);
    private static final int MIN_PATIENCE_MILLIS = 1000;
    private static final int MAX_PATIENCE_MILLIS = 30_000;

    private final Map<String, Object> original;
    private final ProducerConfig parsed;
    private final Duration markerRefresh;

    Settings(Map<String, ?> config) {
        original = new HashMap<>(config);
        Object refresh = original.remove(MARKER_REFRESH);
        markerRefresh = refresh == null
                ? DEFAULT_MARKER_REFRESH
                : Duration.ofMillis((Long) ConfigDef.parseType(MARKER_REFRESH, refresh, ConfigDef.Type.LONG));
        if (markerRefresh.toMillis() < 100) {
            throw new ConfigException(MARKER_REFRESH, refresh, "Value must be at least 100");
        }
        parsed = new ProducerConfig(original);
    }

    ProducerConfig parsed() {
        return parsed;
    }

    /** With the client id that Kafka made up if the user gave none, so that every plug-in sees the same one. */
    Map<String, Object> forStockProducer() {
        Map<String, Object> config = new HashMap<>(original);
        config.put(ProducerConfig.CLIENT_ID_CONFIG, clientId());
        return config;
    }

    Map<String, Object> forPlugins() {
        return parsed.originals(Map.of(ProducerConfig.CLIENT_ID_CONFIG, clientId()));
    }

    /** Keys that neither client knows are kept: login handlers and configuration providers read them. */
    Map<String, Object> forAdmin() {
        Map<String, Object> config = new HashMap<>(original);
        config.keySet()
                .removeIf(key -> ProducerConfig.configNames().contains(key)
                        && !AdminClientConfig.configNames().contains(key));
        int patience = (int) patience().toMillis();
        config.put(AdminClientConfig.CLIENT_ID_CONFIG, clientId() + "-tenon-admin");
        config.put(AdminClientConfig.RETRIES_CONFIG, Integer.MAX_VALUE);
        config.put(AdminClientConfig.DEFAULT_API_TIMEOUT_MS_CONFIG, patience);
        config.put(
                AdminClientConfig.REQUEST_TIMEOUT_MS_CONFIG,
                Math.min(patience, parsed.getInt(ProducerConfig.REQUEST_TIMEOUT_MS_CONFIG)));
        return config;
    }

    Map<String, Object> forPublisher(String transactionalId) {
        Map<String, Object> config = new HashMap<>(original);
        config.remove(ProducerConfig.INTERCEPTOR_CLASSES_CONFIG);
        config.remove(ProducerConfig.PARTITIONER_CLASS_CONFIG);
        config.remove("transaction.two.phase.commit.enable");
        config.put(ProducerConfig.CLIENT_ID_CONFIG, clientId() + "-tenon-publisher");
        config.put(ProducerConfig.TRANSACTIONAL_ID_CONFIG, transactionalId);
        config.put(ProducerConfig.KEY_SERIALIZER_CLASS_CONFIG, ByteArraySerializer.class);
        config.put(ProducerConfig.VALUE_SERIALIZER_CLASS_CONFIG, ByteArraySerializer.class);
        config.put(ProducerConfig.ACKS_CONFIG, "all");
        config.put(ProducerConfig.ENABLE_IDEMPOTENCE_CONFIG, true);
        config.put(ProducerConfig.RETRIES_CONFIG, Integer.MAX_VALUE);
        config.put(ProducerConfig.MAX_IN_FLIGHT_REQUESTS_PER_CONNECTION, 5);
        config.put(ProducerConfig.LINGER_MS_CONFIG, 5);
        config.put(ProducerConfig.MAX_BLOCK_MS_CONFIG, MAX_PATIENCE_MILLIS);
        config.put(ProducerConfig.DELIVERY_TIMEOUT_MS_CONFIG, MAX_PATIENCE_MILLIS);
        config.put(ProducerConfig.REQUEST_TIMEOUT_MS_CONFIG, MAX_PATIENCE_MILLIS / 2);
        // A transaction that follows another at once is told to retry until the broker has finished the first.
        config.put(ProducerConfig.RETRY_BACKOFF_MS_CONFIG, 5);
        return config;
    }

    /** How long one question to the brokers may take. */
    Duration patience() {
        long maxBlock = parsed.getLong(ProducerConfig.MAX_BLOCK_MS_CONFIG);
        return Duration.ofMillis(Math.max(MIN_PATIENCE_MILLIS, Math.min(maxBlock, MAX_PATIENCE_MILLIS)));
    }

    long maxRecordBytes() {
        return Math.min(
                parsed.getInt(ProducerConfig.MAX_REQUEST_SIZE_CONFIG),
                parsed.getLong(ProducerConfig.BUFFER_MEMORY_CONFIG));
    }

    Duration markerRefresh() {
        return markerRefresh;
    }

    private String clientId() {
        return parsed.getString(ProducerConfig.CLIENT_ID_CONFIG);
    }
}
