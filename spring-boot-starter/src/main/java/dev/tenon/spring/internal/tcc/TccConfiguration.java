package dev.tenon.spring.internal.tcc;

import dev.tenon.tcc.TccBranch;
import org.springframework.beans.factory.config.BeanDefinition;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Role;

/** Turns the annotations on. An application with none gets no resource and no tables. */
@Configuration(proxyBeanMethods = false)
class TccConfiguration {
    @Bean
    static TccActionRegistry tenonTccActionRegistry(ConfigurableApplicationContext context) {
        return new TccActionRegistry(context);
    }

    @Bean
    @Role(BeanDefinition.ROLE_INFRASTRUCTURE)
    static TccActionAdvisor tenonActionAdvisor(ConfigurableApplicationContext context) {
        return new TccActionAdvisor(context.getBeanProvider(TccActionRegistry.class));
    }

    @Bean
    static TccBranch tenonTccBranch(TccActionRegistry actions) {
        return actions.currentBranch();
    }
}
