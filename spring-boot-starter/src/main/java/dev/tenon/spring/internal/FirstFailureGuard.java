package dev.tenon.spring.internal;

import dev.tenon.client.Computation;
import java.util.stream.Stream;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.Advisor;
import org.springframework.aop.ProxyMethodInvocation;
import org.springframework.aop.framework.Advised;
import org.springframework.aop.support.DefaultPointcutAdvisor;
import org.springframework.beans.factory.config.SmartInstantiationAwareBeanPostProcessor;

/**
 * Makes an annotated method's first exception final. Advice that retries or falls back, such as Spring Retry's, sits
 * inside Tenon's, and would otherwise have the failed try's writes committed.
 */
public final class FirstFailureGuard implements Computation<@Nullable Object, Throwable> {
    /** Marks an advisor that calls the method through a {@link FirstFailureGuard}. */
    public interface GuardedAdvisor {}

    /** Puts a watcher before the method and each advice after a {@link GuardedAdvisor}, which ordering cannot do. */
    public static final class WatcherInstaller implements SmartInstantiationAwareBeanPostProcessor {
        private final Advisor watcher = new DefaultPointcutAdvisor(WATCH);

        @Override
        public Object getEarlyBeanReference(Object bean, String name) {
            return postProcessAfterInitialization(bean, name);
        }

        @Override
        public Object postProcessAfterInitialization(Object bean, String name) {
            if (bean instanceof Advised proxy && !proxy.isFrozen() && proxy.indexOf(watcher) < 0) {
                long ahead = Stream.of(proxy.getAdvisors())
                        .takeWhile(advisor -> !(advisor instanceof GuardedAdvisor))
                        .count();
                for (int at = proxy.getAdvisorCount(); at > ahead; at--) {
                    proxy.addAdvisor(at, watcher);
                }
            }
            return bean;
        }
    }

    private static final String ATTRIBUTE = FirstFailureGuard.class.getName();

    private static final MethodInterceptor WATCH = FirstFailureGuard::watch;

    private final MethodInvocation call;
    private volatile @Nullable Throwable thrown;

    public FirstFailureGuard(MethodInvocation call) {
        this.call = call;
    }

    public static boolean isWatcher(Advisor advisor) {
        return WATCH.equals(advisor.getAdvice());
    }

    /** What the current try has thrown so far, if anything. */
    public @Nullable Throwable failure() {
        return thrown;
    }

    /** Throws what the method threw, even if other advice has swallowed it. Each call is a new try. */
    @Override
    @SuppressWarnings("NullAway") // It does not see that the type argument is nullable.
    public @Nullable Object call() throws Throwable {
        thrown = null;
        ProxyMethodInvocation invocation = (ProxyMethodInvocation) call;
        invocation.setUserAttribute(ATTRIBUTE, this);
        // An invocation goes down its chain only once.
        Object result = invocation.invocableClone().proceed();
        throwAgain();
        return result;
    }

    private static @Nullable Object watch(MethodInvocation inner) throws Throwable {
        if (!(((ProxyMethodInvocation) inner).getUserAttribute(ATTRIBUTE) instanceof FirstFailureGuard first)) {
            return inner.proceed();
        }
        first.throwAgain();
        try {
            return inner.proceed();
        } catch (Throwable failure) {
            first.thrown = failure;
            throw failure;
        }
    }

    private void throwAgain() throws Throwable {
        Throwable failure = thrown;
        if (failure != null) {
            throw failure;
        }
    }
}
