package dev.tenon.spring.internal.messaging;

import org.springframework.boot.autoconfigure.condition.ConditionalOnBooleanProperty;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

/** In a global transaction, a send through Spring Cloud Stream takes part or is refused. */
@Configuration(proxyBeanMethods = false)
@ConditionalOnClass(name = "org.springframework.cloud.stream.binding.BindingService")
class StreamConfiguration {
    @Bean
    static StreamOutputs tenonStreamOutputs(ConfigurableApplicationContext context) {
        return new StreamOutputs(context);
    }

    @Bean
    StreamBinders tenonStreamBinders(ConfigurableApplicationContext context) {
        return new StreamBinders(context);
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(name = "org.springframework.cloud.stream.binder.kafka.KafkaMessageChannelBinder")
    @ConditionalOnBooleanProperty(name = "tenon.kafka.enabled", matchIfMissing = true)
    static class KafkaBinder {
        @Bean
        BinderSupport tenonKafkaBinderSupport(KafkaPostProcessor twins) {
            return new KafkaBinderSupport(twins);
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(name = "com.alibaba.cloud.stream.binder.rocketmq.RocketMQMessageChannelBinder")
    @ConditionalOnBooleanProperty(name = "tenon.rocketmq.enabled", matchIfMissing = true)
    static class RocketMqBinder {
        @Bean
        BinderSupport tenonRocketMqBinderSupport(RocketMqPostProcessor twins) {
            return new RocketMqBinderSupport(twins);
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(name = "org.springframework.cloud.stream.binder.rabbit.RabbitMessageChannelBinder")
    @ConditionalOnBooleanProperty(name = "tenon.rabbitmq.enabled", matchIfMissing = true)
    static class RabbitMqBinder {
        @Bean
        BinderSupport tenonRabbitMqBinderSupport(RabbitMqPostProcessor factories) {
            return new RabbitMqBinderSupport(factories);
        }
    }
}
