package dev.tenon.spring.internal.messaging;

import dev.tenon.spring.internal.StarterContext;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBooleanProperty;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Import;

/**
 * Gives each of the application's producers a Tenon twin, which takes the sends made in a global transaction. Other
 * sends keep the producer that Spring built, with its hooks, metrics and transactions.
 */
@Configuration(proxyBeanMethods = false)
@Import(StreamConfiguration.class)
public class MessagingConfiguration {
    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(name = "org.apache.rocketmq.client.producer.DefaultMQProducer")
    @ConditionalOnBooleanProperty(name = "tenon.rocketmq.enabled", matchIfMissing = true)
    static class RocketMq {
        @Bean
        static RocketMqPostProcessor tenonRocketMqProducers(ConfigurableApplicationContext context) {
            return new RocketMqPostProcessor(new StarterContext(context), context);
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(name = "org.apache.rocketmq.client.apis.producer.Producer")
    @ConditionalOnBooleanProperty(name = "tenon.rocketmq-grpc.enabled", matchIfMissing = true)
    static class RocketMqGrpc {
        @Bean
        static RocketMqGrpcPostProcessor tenonRocketMqGrpcProducers(ConfigurableApplicationContext context) {
            return new RocketMqGrpcPostProcessor(new StarterContext(context), context.getBeanFactory());
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(name = {"org.springframework.amqp.rabbit.core.RabbitTemplate", "com.rabbitmq.client.Channel"})
    @ConditionalOnBooleanProperty(name = "tenon.rabbitmq.enabled", matchIfMissing = true)
    static class RabbitMq {
        @Bean
        static RabbitMqPostProcessor tenonRabbitMqFactories(ConfigurableApplicationContext context) {
            return new RabbitMqPostProcessor(new StarterContext(context), context);
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(name = "org.springframework.amqp.core.Message")
    @ConditionalOnBooleanProperty(name = "tenon.rabbitmq.enabled", matchIfMissing = true)
    static class Amqp {
        @Bean
        static AmqpGuards tenonAmqpGuards(ConfigurableApplicationContext context) {
            return new AmqpGuards(new StarterContext(context));
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(name = "org.springframework.kafka.core.KafkaTemplate")
    @ConditionalOnBooleanProperty(name = "tenon.kafka.enabled", matchIfMissing = true)
    static class Kafka {
        @Bean
        static KafkaPostProcessor tenonKafkaProducers(ConfigurableApplicationContext context) {
            return new KafkaPostProcessor(new StarterContext(context), context);
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(name = {"org.springframework.jms.core.JmsTemplate", "jakarta.jms.ConnectionFactory"})
    static class Jms {
        @Bean
        static JmsGuards tenonJmsGuards(ConfigurableApplicationContext context) {
            return new JmsGuards(new StarterContext(context));
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(name = "org.springframework.pulsar.core.PulsarTemplate")
    static class Pulsar {
        @Bean
        static PulsarGuards tenonPulsarGuards(ConfigurableApplicationContext context) {
            return new PulsarGuards(new StarterContext(context));
        }
    }
}
