package dev.tenon.spring.internal.messaging.stream;

import dev.tenon.spring.internal.StarterContext;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Import;

/** In a global transaction, a send through Spring Cloud Stream takes part or is refused. */
@Configuration(proxyBeanMethods = false)
@ConditionalOnClass(name = "org.springframework.cloud.stream.binding.BindingService")
@Import(StreamBinders.class)
class StreamConfiguration {
    @Bean
    static StreamOutputs tenonStreamOutputs(ConfigurableApplicationContext context) {
        return new StreamOutputs(new StarterContext(context));
    }
}
