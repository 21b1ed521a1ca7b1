package dev.tenon.spring.internal.hibernate;

import dev.tenon.client.internal.Client;
import dev.tenon.spring.internal.SetupException;
import dev.tenon.spring.internal.StarterContext;
import java.util.Properties;
import org.hibernate.cache.internal.NoCachingRegionFactory;
import org.hibernate.cache.spi.RegionFactory;
import org.hibernate.engine.spi.SessionFactoryImplementor;
import org.springframework.aop.support.AopUtils;
import org.springframework.beans.BeanWrapperImpl;
import org.springframework.beans.factory.FactoryBean;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.dao.support.PersistenceExceptionTranslator;
import org.springframework.orm.jpa.AbstractEntityManagerFactoryBean;
import org.springframework.orm.jpa.EntityManagerFactoryInfo;
import org.springframework.transaction.support.AbstractPlatformTransactionManager;

/** Has each of Hibernate's factories built with a guarded cache, and the persistence contexts observed. */
@ConditionalOnClass(name = {"org.hibernate.SessionFactory", "org.springframework.orm.jpa.EntityManagerHolder"})
final class HibernatePostProcessor implements BeanPostProcessor {
    private final StarterContext starter;

    HibernatePostProcessor(ConfigurableApplicationContext context) {
        starter = new StarterContext(context);
    }

    @Override
    public Object postProcessBeforeInitialization(Object bean, String name) {
        if (bean instanceof AbstractEntityManagerFactoryBean factory) {
            factory.getJpaPropertyMap().put(RegionFactoryContributor.SETTING, observedClient());
        } else if (bean instanceof FactoryBean<?> && bean instanceof PersistenceExceptionTranslator) {
            // LocalSessionFactoryBean has another package in Spring 7.
            BeanWrapperImpl properties = new BeanWrapperImpl(bean);
            if (properties.isReadableProperty("hibernateProperties")
                    && properties.getPropertyValue("hibernateProperties") instanceof Properties settings) {
                settings.put(RegionFactoryContributor.SETTING, observedClient());
            }
        }
        return bean;
    }

    @Override
    public Object postProcessAfterInitialization(Object bean, String name) {
        if (bean instanceof AbstractPlatformTransactionManager manager) {
            manager.addListener((PersistenceContextObserver) observedClient().scopeObserver());
        } else if (bean instanceof SessionFactoryImplementor factory && !(bean instanceof EntityManagerFactoryInfo)) {
            RegionFactory provider = factory.getCache().getRegionFactory();
            if (provider != null && !(provider instanceof NoCachingRegionFactory) && !AopUtils.isAopProxy(provider)) {
                throw new SetupException(
                        "The second-level cache of the bean '" + name + "' would keep values that Tenon undoes: it"
                                + " was built without Spring's factory beans.",
                        "Build it with LocalContainerEntityManagerFactoryBean or LocalSessionFactoryBean, or set"
                                + " hibernate.cache.use_second_level_cache=false.");
            }
        }
        return bean;
    }

    private Client observedClient() {
        Client client = Client.of(starter.tenon());
        if (!(client.scopeObserver() instanceof PersistenceContextObserver)) {
            client.setScopeObserver(new PersistenceContextObserver(client));
        }
        return client;
    }
}
