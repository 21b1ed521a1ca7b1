package dev.tenon.spring.internal;

import dev.tenon.client.Computation;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.Advisor;
import org.springframework.aop.Pointcut;
import org.springframework.aop.ProxyMethodInvocation;
import org.springframework.aop.support.DefaultPointcutAdvisor;

/**
 * Makes an annotated method's first exception final. Advice that retries or falls back, such as Spring Retry's, sits
 * inside Tenon's, and would otherwise have the failed try's writes committed.
 */
public final class FirstFailure implements Computation<@Nullable Object, Throwable> {
    private static final String ATTRIBUTE = FirstFailure.class.getName();

    private final MethodInvocation call;
    private volatile @Nullable Throwable thrown;

    public FirstFailure(MethodInvocation call) {
        this.call = call;
    }

    /** The innermost advice of the methods that go through {@link #call}. */
    public static Advisor watching(Pointcut methods) {
        return new DefaultPointcutAdvisor(methods, (MethodInterceptor) FirstFailure::watch);
    }

    /** Throws what the method threw, even if other advice has swallowed it. */
    @Override
    @SuppressWarnings("NullAway") // It does not see that the type argument is nullable.
    public @Nullable Object call() throws Throwable {
        ((ProxyMethodInvocation) call).setUserAttribute(ATTRIBUTE, this);
        Object result = call.proceed();
        throwAgain();
        return result;
    }

    private static @Nullable Object watch(MethodInvocation inner) throws Throwable {
        if (!(((ProxyMethodInvocation) inner).getUserAttribute(ATTRIBUTE) instanceof FirstFailure first)) {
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
