package dev.tenon.spring.internal.messaging.kafka;

import dev.tenon.spring.internal.messaging.stream.BinderSupport;
import java.util.Optional;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Import;

/** Covers Kafka's producer factories and its Stream binder. */
@Configuration(proxyBeanMethods = false)
@ConditionalOnClass(name = "org.springframework.kafka.core.KafkaTemplate")
@Import(KafkaPostProcessor.class)
class KafkaConfiguration {
    @Bean
    @ConditionalOnClass(name = "org.springframework.cloud.stream.binder.kafka.KafkaMessageChannelBinder")
    BinderSupport.ForType tenonKafkaBinderSupport(Optional<KafkaPostProcessor> broker) {
        return new BinderSupport.ForType("kafka", broker.map(KafkaBinderSupport::new));
    }
}
