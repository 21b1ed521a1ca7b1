package dev.tenon.spring.internal.messaging.rabbitmq;

import dev.tenon.spring.internal.StarterContext;
import dev.tenon.spring.internal.messaging.stream.BinderSupport;
import java.util.Optional;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBooleanProperty;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

/** Covers RabbitMQ's connection factories and its Stream binder, and guards Spring AMQP's other senders. */
@Configuration(proxyBeanMethods = false)
@ConditionalOnClass(name = "org.springframework.amqp.core.Message")
class RabbitMqConfiguration {
    @Bean
    @ConditionalOnBooleanProperty(name = "tenon.rabbitmq.enabled", matchIfMissing = true)
    static AmqpGuards tenonAmqpGuards(ConfigurableApplicationContext context) {
        return new AmqpGuards(new StarterContext(context));
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(name = {"org.springframework.amqp.rabbit.core.RabbitTemplate", "com.rabbitmq.client.Channel"})
    static class ConnectionFactories {
        @Bean
        @ConditionalOnBooleanProperty(name = "tenon.rabbitmq.enabled", matchIfMissing = true)
        static RabbitMqPostProcessor tenonRabbitMqPostProcessor(ConfigurableApplicationContext context) {
            return new RabbitMqPostProcessor(new StarterContext(context));
        }

        @Bean
        @ConditionalOnClass(name = "org.springframework.cloud.stream.binder.rabbit.RabbitMessageChannelBinder")
        BinderSupport.ForType tenonRabbitMqBinderSupport(Optional<RabbitMqPostProcessor> broker) {
            return new BinderSupport.ForType("rabbit", broker.map(RabbitMqBinderSupport::new));
        }
    }
}
