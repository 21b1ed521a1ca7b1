package dev.tenon.spring.internal.messaging.rocketmq;

import dev.tenon.spring.internal.messaging.stream.BinderSupport;
import java.util.Optional;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Import;

/** Covers RocketMQ's producers and its Stream binder. */
@Configuration(proxyBeanMethods = false)
@ConditionalOnClass(name = "org.apache.rocketmq.client.producer.DefaultMQProducer")
@Import(RocketMqPostProcessor.class)
class RocketMqConfiguration {
    @Bean
    @ConditionalOnClass(name = "com.alibaba.cloud.stream.binder.rocketmq.RocketMQMessageChannelBinder")
    BinderSupport.ForType tenonRocketMqBinderSupport(Optional<RocketMqPostProcessor> broker) {
        return new BinderSupport.ForType("rocketmq", broker.map(RocketMqBinderSupport::new));
    }
}
