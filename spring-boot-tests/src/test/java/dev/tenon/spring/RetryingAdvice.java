package dev.tenon.spring;

import org.aopalliance.intercept.MethodInterceptor;
import org.springframework.aop.Advisor;
import org.springframework.aop.ProxyMethodInvocation;
import org.springframework.aop.support.NameMatchMethodPointcutAdvisor;
import org.springframework.beans.factory.config.BeanDefinition;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Role;
import org.springframework.core.Ordered;

/** Tries methods named {@code retried} twice and then falls back to nothing, at Spring Retry's place in the chain. */
class RetryingAdvice {
    @Bean
    @Role(BeanDefinition.ROLE_INFRASTRUCTURE)
    Advisor retryAdvisor() {
        NameMatchMethodPointcutAdvisor advisor = new NameMatchMethodPointcutAdvisor((MethodInterceptor) call -> {
            for (int tries = 0; tries < 2; tries++) {
                try {
                    return ((ProxyMethodInvocation) call).invocableClone().proceed();
                } catch (IllegalStateException expected) {
                    // Swallowing it is the point.
                }
            }
            return null;
        });
        advisor.setMappedName("retried");
        advisor.setOrder(Ordered.LOWEST_PRECEDENCE - 1);
        return advisor;
    }
}
