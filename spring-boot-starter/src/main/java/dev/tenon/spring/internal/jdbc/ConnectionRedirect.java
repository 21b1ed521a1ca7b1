package dev.tenon.spring.internal.jdbc;

import java.sql.SQLFeatureNotSupportedException;
import javax.sql.DataSource;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.support.AopUtils;

/** Takes a pool's connections from Tenon's wrapper, and leaves the pool's other methods to the pool. */
record ConnectionRedirect(DataSource wrapper) implements MethodInterceptor {
    @Override
    public @Nullable Object invoke(MethodInvocation call) throws Throwable {
        Object[] arguments = call.getArguments();
        return switch (call.getMethod().getName()) {
            case "getConnection" ->
                switch (arguments.length) {
                    case 0 -> wrapper.getConnection();
                    case 2 -> wrapper.getConnection((String) arguments[0], (String) arguments[1]);
                    default -> throw bypassRefusal(call);
                };
            case "createConnectionBuilder" -> throw bypassRefusal(call);
            case "unwrap", "isWrapperFor" ->
                arguments[0] == wrapper.getClass()
                        ? AopUtils.invokeJoinpointUsingReflection(
                                wrapper,
                                DataSource.class.getMethod(call.getMethod().getName(), Class.class),
                                arguments)
                        : call.proceed();
            default -> call.proceed();
        };
    }

    private static SQLFeatureNotSupportedException bypassRefusal(MethodInvocation call) {
        return new SQLFeatureNotSupportedException(
                call.getMethod() + " would give a connection that Tenon does not see. Use getConnection().");
    }
}
