package dev.tenon.spring.internal.tcc;

import dev.tenon.spring.SagaStep;
import dev.tenon.spring.Tcc;
import dev.tenon.spring.internal.SetupException;
import dev.tenon.tcc.internal.ActionDefinition;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.Type;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.springframework.core.GenericTypeResolver;
import org.springframework.core.MethodIntrospector;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.core.annotation.AnnotationUtils;
import org.springframework.transaction.TransactionDefinition;
import org.springframework.transaction.annotation.AnnotationTransactionAttributeSource;
import org.springframework.transaction.interceptor.TransactionAttribute;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;

/**
 * One annotated method of one bean, checked at start-up.
 *
 * @param resource empty for the default
 * @param transactionManager its qualifier; empty for the primary one
 */
record AnnotatedAction(String where, ActionDefinition definition, String resource, String transactionManager) {
    private static final Set<Integer> JOINING = Set.of(
            TransactionDefinition.PROPAGATION_REQUIRED,
            TransactionDefinition.PROPAGATION_SUPPORTS,
            TransactionDefinition.PROPAGATION_MANDATORY);

    static boolean mayOccurIn(Class<?> type) {
        return AnnotationUtils.isCandidateClass(type, List.of(Tcc.class, SagaStep.class));
    }

    static boolean isOn(Method method) {
        return AnnotatedElementUtils.hasAnnotation(method, Tcc.class)
                || AnnotatedElementUtils.hasAnnotation(method, SagaStep.class);
    }

    static Set<Method> methodsOf(Class<?> type) {
        try {
            return mayOccurIn(type)
                    ? MethodIntrospector.selectMethods(type, (ReflectionUtils.MethodFilter) AnnotatedAction::isOn)
                    : Set.of();
        } catch (IllegalStateException namesAMissingClass) {
            // Libraries' beans may have methods for optional libraries.
            return Set.of();
        }
    }

    static AnnotatedAction read(Object bean, String beanName, Method method, CurrentTccBranch current) {
        Class<?> type = ClassUtils.getUserClass(bean);
        Tcc tcc = AnnotatedElementUtils.findMergedAnnotation(method, Tcc.class);
        SagaStep saga = AnnotatedElementUtils.findMergedAnnotation(method, SagaStep.class);
        String where = (tcc == null ? "@SagaStep" : "@Tcc") + " on " + type.getSimpleName() + "." + method.getName();
        if (tcc != null && saga != null) {
            throw new SetupException(where + " also has @SagaStep.", "Keep one of the two.");
        }
        if ((method.getModifiers() & (Modifier.PRIVATE | Modifier.STATIC | Modifier.FINAL)) != 0) {
            throw new SetupException(
                    where + " would have no effect: Spring cannot intercept a private, static or final method.",
                    "Remove the modifier, and call the method from another bean.");
        }
        Steps steps = new Steps(bean, method, where, current);
        String manager = transactionManager(method, type, where);
        if (tcc != null) {
            ActionDefinition definition =
                    steps.define(tcc.name(), beanName, tcc.confirm(), tcc.cancel(), tcc.external());
            return new AnnotatedAction(where, definition, tcc.resource(), manager);
        }
        SagaStep step = Objects.requireNonNull(saga);
        ActionDefinition definition = steps.define(step.name(), beanName, null, step.compensation(), step.external());
        return new AnnotatedAction(where, definition, step.resource(), manager);
    }

    private static String transactionManager(Method method, Class<?> type, String where) {
        TransactionAttribute local =
                new AnnotationTransactionAttributeSource(false).getTransactionAttribute(method, type);
        if (local == null) {
            return "";
        }
        if (!JOINING.contains(local.getPropagationBehavior())
                || local.getIsolationLevel() != TransactionDefinition.ISOLATION_DEFAULT) {
            throw new SetupException(
                    where + " runs in a local transaction that Tenon begins, but its @Transactional asks for another"
                            + " propagation or isolation level.",
                    "Remove those attributes.");
        }
        return Objects.requireNonNullElse(local.getQualifier(), "");
    }

    /** Finds the methods that go with a try. */
    private record Steps(Object bean, Method attempt, String where, CurrentTccBranch current) {
        ActionDefinition define(
                String name, String beanName, @Nullable String confirm, String cancel, boolean external) {
            List<Type> types = Arrays.stream(attempt.getGenericParameterTypes())
                    .map(type -> GenericTypeResolver.resolveType(type, ClassUtils.getUserClass(bean)))
                    .toList();
            try {
                return new ActionDefinition(
                        name.isBlank() ? beanName + "." + attempt.getName() : name.strip(),
                        types,
                        confirm == null ? null : handler(confirm),
                        handler(cancel),
                        external);
            } catch (IllegalArgumentException e) {
                throw new SetupException(where + " is not valid: " + e.getMessage(), "Set its name.", e);
            }
        }

        private ActionDefinition.Handler handler(String name) {
            Method step = ReflectionUtils.findMethod(
                    ClassUtils.getUserClass(bean), name.strip(), attempt.getParameterTypes());
            if (step == null || step.equals(attempt)) {
                throw new SetupException(
                        where + " names '" + name + "', but the bean has no other method of that name with the same"
                                + " parameter types.",
                        "Add it, or correct the annotation.");
            }
            if (step.getReturnType() != void.class) {
                throw new SetupException(
                        where + " names '" + name + "', whose result would be ignored.",
                        "Make it void, and have it throw when it has to be tried again.");
            }
            ReflectionUtils.makeAccessible(step);
            return (branch, arguments) -> {
                try {
                    current.during(branch, () -> step.invoke(bean, arguments.toArray()));
                } catch (InvocationTargetException e) {
                    ReflectionUtils.rethrowException(e.getTargetException());
                }
            };
        }
    }
}
