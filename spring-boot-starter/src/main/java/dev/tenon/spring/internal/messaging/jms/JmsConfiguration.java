package dev.tenon.spring.internal.messaging.jms;

import dev.tenon.spring.internal.StarterContext;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

/** Guards the JMS beans. */
@Configuration(proxyBeanMethods = false)
@ConditionalOnClass(name = {"org.springframework.jms.core.JmsTemplate", "jakarta.jms.ConnectionFactory"})
class JmsConfiguration {
    @Bean
    static JmsGuards tenonJmsGuards(ConfigurableApplicationContext context) {
        return new JmsGuards(new StarterContext(context));
    }
}
