package dev.tenon.spring.internal.transaction;

import dev.tenon.client.internal.Client;
import dev.tenon.client.internal.Participant;
import dev.tenon.spring.internal.StarterContext;
import java.util.Objects;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.Advisor;
import org.springframework.aop.framework.Advised;
import org.springframework.aop.support.AopUtils;
import org.springframework.aop.support.DefaultPointcutAdvisor;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.scheduling.annotation.AsyncAnnotationAdvisor;

/**
 * Rolls back when a void {@code @Async} method throws. Spring only logs that, so a wrapped executor sees the task
 * succeed. With no order of its own, this runs after the processor that makes such methods asynchronous.
 */
final class AsyncFailureReporter implements BeanPostProcessor {
    private final StarterContext starter;
    private final TransactionAnnotations annotations;

    AsyncFailureReporter(ConfigurableApplicationContext context) {
        starter = new StarterContext(context);
        annotations = new TransactionAnnotations(context.getEnvironment());
    }

    @Override
    public Object postProcessAfterInitialization(Object bean, String name) {
        if (bean instanceof Advised proxy && !proxy.isFrozen()) {
            Advisor[] advisors = proxy.getAdvisors();
            for (int i = advisors.length - 1; i >= 0; i--) {
                if (advisors[i] instanceof AsyncAnnotationAdvisor async) {
                    proxy.addAdvisor(
                            i + 1, new DefaultPointcutAdvisor(async.getPointcut(), (MethodInterceptor) this::invoke));
                }
            }
        }
        return bean;
    }

    private @Nullable Object invoke(MethodInvocation call) throws Throwable {
        try {
            return call.proceed();
        } catch (Throwable failure) {
            if (call.getMethod().getReturnType() == void.class && !hasOwnRules(call)) {
                Participant participant = Client.of(starter.tenon()).current();
                if (participant != null) {
                    participant.taskFailed(failure);
                }
            }
            throw failure;
        }
    }

    /** Its {@code @GlobalTransactional} has already rolled back whatever it should. */
    private boolean hasOwnRules(MethodInvocation call) {
        return annotations
                .of(call.getMethod(), AopUtils.getTargetClass(Objects.requireNonNull(call.getThis())))
                .filter(annotated -> annotated.options() != null)
                .isPresent();
    }
}
