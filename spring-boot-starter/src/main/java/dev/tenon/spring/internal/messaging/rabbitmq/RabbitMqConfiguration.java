package dev.tenon.spring.internal.messaging.rabbitmq;

import dev.tenon.spring.internal.messaging.stream.BinderSupport;
import java.util.Optional;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Import;

/** Covers RabbitMQ's connection factories and its Stream binder, and guards Spring AMQP's other senders. */
@Configuration(proxyBeanMethods = false)
@ConditionalOnClass(name = "org.springframework.amqp.core.Message")
@Import(AmqpGuards.class)
class RabbitMqConfiguration {
    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(name = {"org.springframework.amqp.rabbit.core.RabbitTemplate", "com.rabbitmq.client.Channel"})
    @Import(RabbitMqPostProcessor.class)
    static class ConnectionFactories {
        @Bean
        @ConditionalOnClass(name = "org.springframework.cloud.stream.binder.rabbit.RabbitMessageChannelBinder")
        BinderSupport.ForType tenonRabbitMqBinderSupport(Optional<RabbitMqPostProcessor> broker) {
            return new BinderSupport.ForType("rabbit", broker.map(RabbitMqBinderSupport::new));
        }
    }
}
