package dev.tenon.spring.internal;

import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.springframework.beans.factory.config.BeanFactoryPostProcessor;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;

/** Records the beans that Spring creates, however early. Others, such as mocks, were registered ready-made. */
final class SpringCreatedBeans implements BeanFactoryPostProcessor {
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

    boolean contains(String name) {
        return names.contains(name);
    }
}
