package dev.tenon.spring.internal;

import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.core.PriorityOrdered;

/** Also sees the beans that other post-processors ask for. Spring makes it before it can autowire a constructor. */
public interface EarlyPostProcessor extends BeanPostProcessor, PriorityOrdered {
    @Override
    default int getOrder() {
        return LOWEST_PRECEDENCE;
    }
}
