package dev.tenon.spring.internal.tcc;

import dev.tenon.spring.internal.FirstFailure;
import java.lang.reflect.Method;
import org.aopalliance.intercept.MethodInterceptor;
import org.springframework.aop.support.AopUtils;
import org.springframework.aop.support.StaticMethodMatcherPointcutAdvisor;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.util.function.SingletonSupplier;

/** Runs annotated methods as tries. */
final class ActionAdvisor extends StaticMethodMatcherPointcutAdvisor implements FirstFailure.User {
    /** Inside {@code @GlobalTransactional}, and around {@code @Transactional}, which joins the fence's transaction. */
    private static final int ORDER = 1100;

    ActionAdvisor(ObjectProvider<Actions> provider) {
        SingletonSupplier<Actions> actions = SingletonSupplier.of(provider::getObject);
        setOrder(ORDER);
        setClassFilter(AnnotatedAction::mayOccurIn);
        setAdvice((MethodInterceptor) call -> actions.obtain().attempt(call));
    }

    @Override
    public boolean matches(Method method, Class<?> targetClass) {
        return AnnotatedAction.isOn(AopUtils.getMostSpecificMethod(method, targetClass));
    }
}
