package dev.tenon.spring.internal.tcc;

import dev.tenon.tcc.TccBranch;
import org.springframework.beans.factory.config.BeanDefinition;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Role;

/** Turns the annotations on. An application with none gets no resource and no tables. */
@Configuration(proxyBeanMethods = false)
public class TccConfiguration {
    @Bean
    static Actions tenonActions(ConfigurableApplicationContext context) {
        return new Actions(context);
    }

    @Bean
    @Role(BeanDefinition.ROLE_INFRASTRUCTURE)
    static ActionAdvisor tenonActionAdvisor(ConfigurableApplicationContext context) {
        return new ActionAdvisor(context.getBeanProvider(Actions.class));
    }

    @Bean
    static TccBranch tenonTccBranch(Actions actions) {
        return actions.currentBranch();
    }
}
