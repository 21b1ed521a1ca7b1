package dev.tenon.spring.internal;

import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.slf4j.LoggerFactory;
import org.springframework.beans.factory.config.BeanFactoryPostProcessor;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;

/** Records the beans that Spring creates, however early. Others, such as mocks, were registered ready-made. */
public final class SpringCreatedBeans implements BeanFactoryPostProcessor {
    private final Set<String> names = ConcurrentHashMap.newKeySet();

    @Override
    public void postProcessBeanFactory(ConfigurableListableBeanFactory factory) {
        factory.addBeanPostProcessor(new BeanPostProcessor() {
            @Override
            public Object postProcessBeforeInitialization(Object bean, String name) {
                names.add(name);
                return bean;
            }
        });
    }

    /**
     * For a bean that a post-processor was not shown, and that so works outside global transactions. Stops the start-up
     * if it was made too early, naming the setting that leaves it out on purpose.
     */
    public void requireReadyMade(String name, String optOut) {
        if (names.contains(name)) {
            throw new SetupException(
                    "The bean '" + name
                            + "' was made before Tenon could wrap it, so its work would survive a rollback.",
                    "Usually a BeanPostProcessor depends on it: declare that @Bean method static, or inject with @Lazy."
                            + " To leave it out, set " + optOut + ".");
        }
        LoggerFactory.getLogger(SpringCreatedBeans.class)
                .warn("The bean '{}' takes no part in global transactions: it was registered ready-made.", name);
    }
}
