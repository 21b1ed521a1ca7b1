package dev.tenon.spring.internal.transaction;

import dev.tenon.spring.internal.FirstFailureGuard;
import dev.tenon.spring.internal.StarterContext;
import java.lang.reflect.Method;
import java.util.List;
import java.util.stream.Stream;
import org.aopalliance.intercept.MethodInterceptor;
import org.springframework.aop.Advisor;
import org.springframework.aop.PointcutAdvisor;
import org.springframework.aop.framework.Advised;
import org.springframework.aop.support.StaticMethodMatcherPointcutAdvisor;
import org.springframework.beans.factory.config.SmartInstantiationAwareBeanPostProcessor;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.transaction.interceptor.TransactionInterceptor;
import org.springframework.transaction.support.AbstractPlatformTransactionManager;
import org.springframework.util.ClassUtils;

/** Puts {@link SpanningMethod}'s advice right inside {@code @Transactional}, which ordering cannot do. */
final class SpanningInstaller implements SmartInstantiationAwareBeanPostProcessor {
    private static final boolean HAS_SPRING_JDBC = ClassUtils.isPresent(
            "org.springframework.jdbc.datasource.JdbcTransactionObjectSupport",
            SpanningInstaller.class.getClassLoader());

    private final CommitListeners commitListeners;

    SpanningInstaller(ConfigurableApplicationContext context) {
        commitListeners = new CommitListeners(new StarterContext(context));
    }

    @Override
    public Object getEarlyBeanReference(Object bean, String name) {
        install(bean);
        return bean;
    }

    @Override
    public Object postProcessAfterInitialization(Object bean, String name) {
        if (bean instanceof AbstractPlatformTransactionManager manager) {
            manager.addListener(commitListeners);
        }
        install(bean);
        return bean;
    }

    private static void install(Object bean) {
        if (HAS_SPRING_JDBC && bean instanceof Advised proxy && !proxy.isFrozen()) {
            List<Advisor> inner = insideGlobal(proxy);
            if (inner.stream().noneMatch(InsideLocal.class::isInstance)) {
                inner.stream()
                        .filter(SpanningInstaller::isTransactional)
                        .findFirst()
                        .ifPresent(local -> proxy.addAdvisor(proxy.indexOf(local) + 1, new InsideLocal(proxy)));
            }
        }
    }

    private static List<Advisor> insideGlobal(Advised proxy) {
        return Stream.of(proxy.getAdvisors())
                .dropWhile(advisor -> !(advisor instanceof GlobalTransactionAdvisor))
                .skip(1)
                .filter(advisor -> !FirstFailureGuard.isWatcher(advisor))
                .toList();
    }

    private static boolean isTransactional(Advisor advisor) {
        return advisor instanceof PointcutAdvisor && advisor.getAdvice() instanceof TransactionInterceptor;
    }

    /**
     * It matches a method only if no other advice stands between the two transactions. That advice would run after the
     * decision, and could no longer roll back by throwing, or write as a part of the whole.
     */
    private static final class InsideLocal extends StaticMethodMatcherPointcutAdvisor {
        private final transient Advised proxy;

        InsideLocal(Advised proxy) {
            super((MethodInterceptor) SpanningMethod::insideLocalTransaction);
            this.proxy = proxy;
        }

        @Override
        public boolean matches(Method method, Class<?> targetClass) {
            List<Advisor> before = insideGlobal(proxy).stream()
                    .takeWhile(advisor -> !(advisor instanceof InsideLocal))
                    .filter(advisor -> applies(advisor, method, targetClass))
                    .toList();
            return before.size() == 1 && isTransactional(before.get(0));
        }

        private static boolean applies(Advisor advisor, Method method, Class<?> targetClass) {
            return !(advisor instanceof PointcutAdvisor matching)
                    || (matching.getPointcut().getClassFilter().matches(targetClass)
                            && matching.getPointcut().getMethodMatcher().matches(method, targetClass));
        }
    }
}
