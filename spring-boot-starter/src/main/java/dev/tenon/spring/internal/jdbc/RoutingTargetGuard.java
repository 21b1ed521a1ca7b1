package dev.tenon.spring.internal.jdbc;

import dev.tenon.client.internal.Client;
import java.lang.reflect.Method;
import java.sql.SQLException;
import java.util.Objects;
import java.util.function.Predicate;
import javax.sql.DataSource;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.support.AopUtils;
import org.springframework.jdbc.datasource.lookup.AbstractRoutingDataSource;
import org.springframework.util.ReflectionUtils;

/** A router may gain targets after start-up. This keeps a global transaction from writing through one unrecorded. */
record RoutingTargetGuard(DataSource router, String name, Predicate<DataSource> accountedFor, Client client)
        implements MethodInterceptor {
    private static final Method CURRENT_TARGET = Objects.requireNonNull(
            ReflectionUtils.findMethod(AbstractRoutingDataSource.class, "determineTargetDataSource"));

    @Override
    public @Nullable Object invoke(MethodInvocation call) throws Throwable {
        if (call.getMethod().getName().equals("getConnection")
                && (client.current() != null || client.inLockScope())
                && AopUtils.invokeJoinpointUsingReflection(router, CURRENT_TARGET, new Object[0])
                        instanceof DataSource target
                && !accountedFor.test(target)) {
            throw new SQLException("The routing data source '" + name + "' leads to a pool that is not under Tenon, so"
                    + " its writes could not be undone. Wrap a pool that is added after start-up with"
                    + " TenonDataSource.wrap.");
        }
        return call.proceed();
    }
}
