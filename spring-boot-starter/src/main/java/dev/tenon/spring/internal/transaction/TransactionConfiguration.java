package dev.tenon.spring.internal.transaction;

import dev.tenon.spring.internal.Application;
import dev.tenon.spring.internal.FirstFailure;
import org.springframework.aop.config.AopConfigUtils;
import org.springframework.beans.factory.config.BeanDefinition;
import org.springframework.beans.factory.support.BeanDefinitionRegistry;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Import;
import org.springframework.context.annotation.ImportBeanDefinitionRegistrar;
import org.springframework.context.annotation.Role;
import org.springframework.core.type.AnnotationMetadata;

/** Turns the annotations on. */
@Configuration(proxyBeanMethods = false)
@Import(TransactionConfiguration.AutoProxies.class)
public class TransactionConfiguration {
    @Bean
    @Role(BeanDefinition.ROLE_INFRASTRUCTURE)
    static AnnotationAdvisor tenonAnnotationAdvisor(ConfigurableApplicationContext context) {
        return new AnnotationAdvisor(new Application(context), new Declarations(context.getEnvironment()));
    }

    @Bean
    static FirstFailure.Watchers tenonFailureWatchers() {
        return new FirstFailure.Watchers();
    }

    @Bean
    static AnnotationCheck tenonAnnotationCheck(ConfigurableApplicationContext context) {
        return new AnnotationCheck(new Declarations(context.getEnvironment()));
    }

    @Bean
    static AsyncFailures tenonAsyncFailures(ConfigurableApplicationContext context) {
        return new AsyncFailures(new Application(context), new Declarations(context.getEnvironment()));
    }

    @Bean
    static LocalSends tenonLocalSends() {
        return new LocalSends();
    }

    /** Without a proxy creator the annotations would do nothing, and spring.aop.auto=false leaves none. */
    static final class AutoProxies implements ImportBeanDefinitionRegistrar {
        @Override
        public void registerBeanDefinitions(AnnotationMetadata importer, BeanDefinitionRegistry registry) {
            AopConfigUtils.registerAutoProxyCreatorIfNecessary(registry);
        }
    }
}
