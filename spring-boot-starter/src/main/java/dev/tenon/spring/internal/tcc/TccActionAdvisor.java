package dev.tenon.spring.internal.tcc;

import dev.tenon.spring.internal.FirstFailureGuard;
import java.lang.reflect.Method;
import org.aopalliance.intercept.MethodInterceptor;
import org.springframework.aop.support.AopUtils;
import org.springframework.aop.support.StaticMethodMatcherPointcutAdvisor;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.config.BeanDefinition;
import org.springframework.context.annotation.Role;
import org.springframework.util.function.SingletonSupplier;

/** Runs annotated methods as tries. */
@Role(BeanDefinition.ROLE_INFRASTRUCTURE)
final class TccActionAdvisor extends StaticMethodMatcherPointcutAdvisor implements FirstFailureGuard.GuardedAdvisor {
    /** Inside {@code @GlobalTransactional}, and around {@code @Transactional}, which joins the fence's transaction. */
    private static final int ORDER = 1100;

    TccActionAdvisor(ObjectProvider<TccActionRegistry> provider) {
        SingletonSupplier<TccActionRegistry> actions = SingletonSupplier.of(provider::getObject);
        setOrder(ORDER);
        setClassFilter(AnnotatedAction::mayOccurIn);
        setAdvice((MethodInterceptor) call -> actions.obtain().runTry(call));
    }

    @Override
    public boolean matches(Method method, Class<?> targetClass) {
        return AnnotatedAction.isOn(AopUtils.getMostSpecificMethod(method, targetClass));
    }
}
