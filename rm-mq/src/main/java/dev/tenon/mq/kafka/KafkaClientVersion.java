package dev.tenon.mq.kafka;

import org.apache.kafka.clients.producer.Producer;

/** What the application's own {@code kafka-clients} offers beyond 3.9, the oldest that is supported. */
final class KafkaClientVersion {
    /** From 4.1, plug-ins can have metrics, and interceptors see the headers with an acknowledgement. */
    static final boolean AT_LEAST_4_1 =
            Producer.class.getResource("/org/apache/kafka/common/metrics/Monitorable.class") != null;

    private KafkaClientVersion() {}
}
