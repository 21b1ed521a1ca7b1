package dev.tenon.spring.internal.messaging.pulsar;

import dev.tenon.spring.internal.StarterContext;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

/** Guards the Pulsar beans. */
@Configuration(proxyBeanMethods = false)
@ConditionalOnClass(name = "org.springframework.pulsar.core.PulsarTemplate")
class PulsarConfiguration {
    @Bean
    static PulsarGuards tenonPulsarGuards(ConfigurableApplicationContext context) {
        return new PulsarGuards(new StarterContext(context));
    }
}
