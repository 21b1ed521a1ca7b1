package dev.tenon.spring.internal.messaging;

import dev.tenon.spring.internal.BeanProxies;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.Arrays;
import java.util.Set;
import java.util.function.Predicate;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.ProxyMethodInvocation;
import org.springframework.aop.RawTargetAccess;
import org.springframework.aop.framework.ProxyFactory;
import org.springframework.core.InfrastructureProxy;
import org.springframework.util.ClassUtils;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/**
 * Runs a check before each send of a library's object, and of the sessions, producers and builders that it returns.
 *
 * @param sends names of methods
 * @param leadsToSends which results to guard in their turn
 */
public record SendGuard(Runnable check, Set<String> sends, Predicate<Object> leadsToSends)
        implements MethodInterceptor {
    /** Without the marker, Spring would return the proxy in place of the wrapped object. */
    public interface Unwrappable extends InfrastructureProxy, RawTargetAccess {
        @Override
        Object getWrappedObject();
    }

    private static final boolean HAS_REACTOR =
            ClassUtils.isPresent("reactor.core.publisher.Mono", SendGuard.class.getClassLoader());

    /** A subclass cannot pass a final method on, so that method would run on the empty proxy. */
    private static final ClassValue<Boolean> SUBCLASSABLE = new ClassValue<>() {
        @Override
        protected Boolean computeValue(Class<?> type) {
            return Modifier.isPublic(type.getModifiers())
                    && !Modifier.isFinal(type.getModifiers())
                    && Arrays.stream(type.getMethods()).noneMatch(SendGuard::isFinalInstanceMethod);
        }
    };

    /** Keeps the target's class where it can. To Spring's transaction managers, the result is the same resource. */
    public Object guard(Object target) {
        if (BeanProxies.hasInterceptor(target, SendGuard.class)) {
            return target;
        }
        ProxyFactory proxy = new ProxyFactory(target);
        proxy.setProxyTargetClass(SUBCLASSABLE.get(ClassUtils.getUserClass(target)));
        proxy.addInterface(Unwrappable.class);
        proxy.addAdvice(this);
        return proxy.getProxy();
    }

    @Override
    public @Nullable Object invoke(MethodInvocation call) throws Throwable {
        if (InfrastructureProxy.class.isAssignableFrom(call.getMethod().getDeclaringClass())) {
            return call.getThis() instanceof InfrastructureProxy inner ? inner.getWrappedObject() : call.getThis();
        }
        boolean isSend = sends.contains(call.getMethod().getName());
        if (isSend) {
            check.run();
        }
        Object result = call.proceed();
        if (result == null) {
            return null;
        }
        if (result == call.getThis()) {
            return ((ProxyMethodInvocation) call).getProxy();
        }
        if (leadsToSends.test(result)) {
            Object guarded = guard(result);
            return call.getMethod().getReturnType().isInstance(guarded) ? guarded : result;
        }
        return isSend && HAS_REACTOR ? Subscriptions.checked(result, check) : result;
    }

    private static boolean isFinalInstanceMethod(Method method) {
        return Modifier.isFinal(method.getModifiers())
                && !Modifier.isStatic(method.getModifiers())
                && method.getDeclaringClass() != Object.class;
    }

    /** A reactive send happens at each subscription, which may be in a transaction that began after the call. */
    private static final class Subscriptions {
        static Object checked(Object result, Runnable check) {
            if (result instanceof Mono<?> one) {
                return Mono.fromRunnable(check).then(one);
            }
            return result instanceof Flux<?> many ? Mono.fromRunnable(check).thenMany(many) : result;
        }
    }
}
