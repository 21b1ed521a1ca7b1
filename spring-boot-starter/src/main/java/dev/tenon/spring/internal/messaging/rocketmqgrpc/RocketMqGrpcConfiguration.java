package dev.tenon.spring.internal.messaging.rocketmqgrpc;

import dev.tenon.spring.internal.StarterContext;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBooleanProperty;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

/** Covers the gRPC client's producers. */
@Configuration(proxyBeanMethods = false)
@ConditionalOnClass(name = "org.apache.rocketmq.client.apis.producer.Producer")
class RocketMqGrpcConfiguration {
    @Bean
    @ConditionalOnBooleanProperty(name = "tenon.rocketmq-grpc.enabled", matchIfMissing = true)
    static RocketMqGrpcPostProcessor tenonRocketMqGrpcPostProcessor(ConfigurableApplicationContext context) {
        return new RocketMqGrpcPostProcessor(new StarterContext(context));
    }
}
