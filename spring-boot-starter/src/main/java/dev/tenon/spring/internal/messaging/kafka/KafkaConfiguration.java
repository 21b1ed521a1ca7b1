package dev.tenon.spring.internal.messaging.kafka;

import dev.tenon.spring.internal.StarterContext;
import dev.tenon.spring.internal.messaging.stream.BinderSupport;
import java.util.Optional;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBooleanProperty;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

/** Covers Kafka's producer factories and its Stream binder. */
@Configuration(proxyBeanMethods = false)
@ConditionalOnClass(name = "org.springframework.kafka.core.KafkaTemplate")
class KafkaConfiguration {
    @Bean
    @ConditionalOnBooleanProperty(name = "tenon.kafka.enabled", matchIfMissing = true)
    static KafkaPostProcessor tenonKafkaPostProcessor(ConfigurableApplicationContext context) {
        return new KafkaPostProcessor(new StarterContext(context));
    }

    @Bean
    @ConditionalOnClass(name = "org.springframework.cloud.stream.binder.kafka.KafkaMessageChannelBinder")
    BinderSupport.ForType tenonKafkaBinderSupport(Optional<KafkaPostProcessor> broker) {
        return new BinderSupport.ForType("kafka", broker.map(KafkaBinderSupport::new));
    }
}
