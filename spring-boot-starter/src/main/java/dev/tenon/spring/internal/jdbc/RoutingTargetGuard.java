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
import org.springframework.util.ReflectionUtils;

/** A router may gain targets after start-up. This keeps a global transaction from writing through one unrecorded. */
final class RoutingTargetGuard implements MethodInterceptor {
    private final DataSource router;
    private final String name;
    private final Predicate<DataSource> accountedFor;
    private final Client client;
    private final Method currentTarget;

    RoutingTargetGuard(DataSource router, String name, Predicate<DataSource> accountedFor, Client client) {
        this.router = router;
        this.name = name;
        this.accountedFor = accountedFor;
        this.client = client;
        currentTarget =
                Objects.requireNonNull(ReflectionUtils.findMethod(router.getClass(), "determineTargetDataSource"));
    }

    @Override
    public @Nullable Object invoke(MethodInvocation call) throws Throwable {
        if (call.getMethod().getName().equals("getConnection")
                && (client.current() != null || client.inLockScope())
                && AopUtils.invokeJoinpointUsingReflection(router, currentTarget, new Object[0])
                        instanceof DataSource target
                && !accountedFor.test(target)) {
            throw new SQLException("The routing data source '" + name + "' leads to a pool that is not under Tenon, so"
                    + " its writes could not be undone. Wrap a pool that is added after start-up with"
                    + " TenonDataSource.wrap.");
        }
        return call.proceed();
    }
}
