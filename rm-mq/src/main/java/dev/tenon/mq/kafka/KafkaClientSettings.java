package dev.tenon.mq.kafka;

import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import org.apache.kafka.clients.admin.AdminClientConfig;
import org.apache.kafka.clients.producer.ProducerConfig;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.common.config.ConfigException;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.apache.kafka.common.serialization.Serializer;
import org.jspecify.annotations.Nullable;

/** The user's producer settings, and those derived from them for the clients that work behind the scenes. */
final class KafkaClientSettings {
    private static final String MARKER_REFRESH = "tenon.marker.refresh.ms";

    private static final Duration DEFAULT_MARKER_REFRESH = Duration.ofMinutes(10);
    private static final int MIN_BLOCK_MILLIS = 1000;
    private static final int MAX_ADMIN_TIMEOUT_MILLIS = 30_000;
    private static final Duration MAX_LOOKUP_TIMEOUT = Duration.ofSeconds(10);

    /**
     * A call that meets a frozen broker lasts until its deadline, since an idle admin client does not wake for a request's
     * timeout. So calls are short, and {@link KafkaClusterAdmin} repeats them.
     */
    private static final int ADMIN_CALL_MILLIS = 2500;

    /** Outlasts a leader's failover, 9 s by the brokers' default. Meanwhile the open transaction stalls consumers. */
    private static final int DELIVERY_MILLIS = 15_000;

    private static final int LARGE_BATCH_DELIVERY_MILLIS = 45_000;

    /** Within the coordinator's lease of five minutes. */
    private static final int LARGE_BATCH_TRANSACTION_MILLIS = 240_000;

    private final Map<String, Object> original;
    private final ProducerConfig parsed;
    private final Duration markerRefresh;
    private final Duration maxBlock;
    private final boolean ignoresKeys;
    private final long maxRecordBytes;

    KafkaClientSettings(Map<String, ?> config, @Nullable Serializer<?> keys, @Nullable Serializer<?> values) {
        original = new HashMap<>(config);
        if (keys != null) {
            original.put(ProducerConfig.KEY_SERIALIZER_CLASS_CONFIG, keys.getClass());
        }
        if (values != null) {
            original.put(ProducerConfig.VALUE_SERIALIZER_CLASS_CONFIG, values.getClass());
        }
        Object refresh = original.remove(MARKER_REFRESH);
        markerRefresh = refresh == null
                ? DEFAULT_MARKER_REFRESH
                : Duration.ofMillis((Long) ConfigDef.parseType(MARKER_REFRESH, refresh, ConfigDef.Type.LONG));
        if (markerRefresh.toMillis() < 100) {
            throw new ConfigException(MARKER_REFRESH, refresh, "Value must be at least 100");
        }
        parsed = new ProducerConfig(original);
        maxBlock = Duration.ofMillis(Math.max(MIN_BLOCK_MILLIS, parsed.getLong(ProducerConfig.MAX_BLOCK_MS_CONFIG)));
        ignoresKeys = parsed.getBoolean(ProducerConfig.PARTITIONER_IGNORE_KEYS_CONFIG);
        maxRecordBytes = Math.min(
                parsed.getInt(ProducerConfig.MAX_REQUEST_SIZE_CONFIG),
                parsed.getLong(ProducerConfig.BUFFER_MEMORY_CONFIG));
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
        int call = (int) Math.min(adminTimeout().toMillis(), ADMIN_CALL_MILLIS);
        config.put(AdminClientConfig.CLIENT_ID_CONFIG, clientId() + "-tenon-admin");
        config.put(AdminClientConfig.RETRIES_CONFIG, Integer.MAX_VALUE);
        config.put(AdminClientConfig.DEFAULT_API_TIMEOUT_MS_CONFIG, call);
        config.put(
                AdminClientConfig.REQUEST_TIMEOUT_MS_CONFIG,
                Math.min(call, parsed.getInt(ProducerConfig.REQUEST_TIMEOUT_MS_CONFIG)));
        return config;
    }

    /** @param largeBatches whether to allow the time that tens of megabytes take on a slow link */
    Map<String, Object> forPublisher(String transactionalId, boolean largeBatches) {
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
        int delivery = largeBatches ? LARGE_BATCH_DELIVERY_MILLIS : DELIVERY_MILLIS;
        config.put(ProducerConfig.MAX_BLOCK_MS_CONFIG, Math.max(MAX_ADMIN_TIMEOUT_MILLIS, delivery));
        config.put(ProducerConfig.DELIVERY_TIMEOUT_MS_CONFIG, delivery);
        config.put(ProducerConfig.REQUEST_TIMEOUT_MS_CONFIG, delivery / 3);
        if (largeBatches) {
            int own = parsed.getInt(ProducerConfig.TRANSACTION_TIMEOUT_CONFIG);
            config.put(ProducerConfig.TRANSACTION_TIMEOUT_CONFIG, Math.max(own, LARGE_BATCH_TRANSACTION_MILLIS));
        }
        // A transaction that follows another at once is told to retry until the broker has finished the first.
        config.put(ProducerConfig.RETRY_BACKOFF_MS_CONFIG, 5);
        return config;
    }

    /** How long one question to the brokers may take. */
    Duration adminTimeout() {
        return Duration.ofMillis(Math.min(maxBlock.toMillis(), MAX_ADMIN_TIMEOUT_MILLIS));
    }

    /** How long a send waits to hear of a topic that it knows nothing about. */
    Duration lookupTimeout() {
        return adminTimeout().compareTo(MAX_LOOKUP_TIMEOUT) < 0 ? adminTimeout() : MAX_LOOKUP_TIMEOUT;
    }

    /** Never so short that one round trip does not fit. */
    Duration maxBlock() {
        return maxBlock;
    }

    boolean ignoresKeys() {
        return ignoresKeys;
    }

    boolean hasOwnTransactions() {
        return parsed.getString(ProducerConfig.TRANSACTIONAL_ID_CONFIG) != null;
    }

    long maxRecordBytes() {
        return maxRecordBytes;
    }

    Duration markerRefresh() {
        return markerRefresh;
    }

    private String clientId() {
        return parsed.getString(ProducerConfig.CLIENT_ID_CONFIG);
    }
}
