package dev.tenon.mq.kafka;

import java.util.List;
import org.apache.kafka.clients.producer.ProducerInterceptor;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.header.Headers;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The user's interceptors, called as the stock producer calls them: in order, and never failing the send. */
record InterceptorChain<K, V>(List<ProducerInterceptor<K, V>> chain) {
    private static final Logger LOG = LoggerFactory.getLogger(InterceptorChain.class);

    ProducerRecord<K, V> onSend(ProducerRecord<K, V> record) {
        ProducerRecord<K, V> intercepted = record;
        for (ProducerInterceptor<K, V> interceptor : chain) {
            try {
                intercepted = interceptor.onSend(intercepted);
            } catch (RuntimeException e) {
                String name = interceptor.getClass().getName();
                LOG.warn("The interceptor {} failed in onSend.", name, e);
            }
        }
        return intercepted;
    }

    void onAcknowledgement(RecordMetadata metadata, @Nullable Exception failure, Headers headers) {
        for (ProducerInterceptor<K, V> interceptor : chain) {
            try {
                if (ProducerPlugins.CLIENT_AT_LEAST_4_1) {
                    interceptor.onAcknowledgement(metadata, failure, headers);
                } else {
                    interceptor.onAcknowledgement(metadata, failure);
                }
            } catch (RuntimeException e) {
                String name = interceptor.getClass().getName();
                LOG.warn("The interceptor {} failed in onAcknowledgement.", name, e);
            }
        }
    }
}
