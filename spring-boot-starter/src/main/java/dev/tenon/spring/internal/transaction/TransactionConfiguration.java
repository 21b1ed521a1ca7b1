package dev.tenon.spring.internal.transaction;

import dev.tenon.spring.internal.FirstFailureGuard;
import dev.tenon.spring.internal.StarterContext;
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
class TransactionConfiguration {
    @Bean
    @Role(BeanDefinition.ROLE_INFRASTRUCTURE)
    static GlobalTransactionAdvisor tenonAnnotationAdvisor(ConfigurableApplicationContext context) {
        return new GlobalTransactionAdvisor(
                new StarterContext(context), new TransactionAnnotations(context.getEnvironment()));
    }

    @Bean
    static FirstFailureGuard.WatcherInstaller tenonFailureWatchers() {
        return new FirstFailureGuard.WatcherInstaller();
    }

    @Bean
    static AnnotationValidator tenonAnnotationCheck(ConfigurableApplicationContext context) {
        return new AnnotationValidator(new TransactionAnnotations(context.getEnvironment()));
    }

    @Bean
    static AsyncFailureReporter tenonAsyncFailures(ConfigurableApplicationContext context) {
        return new AsyncFailureReporter(
                new StarterContext(context), new TransactionAnnotations(context.getEnvironment()));
    }

    @Bean
    static LocalTransactionHooks tenonLocalTransactionHooks() {
        return new LocalTransactionHooks();
    }

    /** Without a proxy creator the annotations would do nothing, and spring.aop.auto=false leaves none. */
    static final class AutoProxies implements ImportBeanDefinitionRegistrar {
        @Override
        public void registerBeanDefinitions(AnnotationMetadata importer, BeanDefinitionRegistry registry) {
            AopConfigUtils.registerAutoProxyCreatorIfNecessary(registry);
        }
    }
}
