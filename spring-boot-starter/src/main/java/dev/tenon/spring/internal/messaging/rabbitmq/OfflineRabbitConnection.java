package dev.tenon.spring.internal.messaging.rabbitmq;

import com.rabbitmq.client.Connection;
import dev.tenon.mq.rabbitmq.internal.RabbitMqResource;
import java.io.IOException;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * What Spring gets in a global transaction while the broker is down. Spring wants a connection for every send, but a
 * prepared message needs none. Outside global transactions it shows as closed, and so Spring connects as usual.
 */
final class OfflineRabbitConnection implements InvocationHandler {
    private static final String NAME = "offline, for global transactions only";

    /** Tenon's own connection may notice the outage a moment later than Spring's. */
    private static final long GRACE_NANOS = TimeUnit.SECONDS.toNanos(1);

    private final RabbitMqResource resource;
    private final Exception outage;
    private final long madeAtNanos = System.nanoTime();
    private volatile boolean closed;

    private OfflineRabbitConnection(RabbitMqResource resource, Exception outage) {
        this.resource = resource;
        this.outage = outage;
    }

    static Connection of(RabbitMqResource resource, Exception outage) {
        return (Connection) Proxy.newProxyInstance(
                Connection.class.getClassLoader(),
                new Class<?>[] {Connection.class},
                new OfflineRabbitConnection(resource, outage));
    }

    static boolean isOffline(@Nullable Connection connection) {
        return connection != null && NAME.equals(connection.getClientProvidedName());
    }

    @Override
    public @Nullable Object invoke(Object proxy, Method method, @Nullable Object @Nullable [] arguments)
            throws IOException {
        return switch (method.getName()) {
            case "isOpen" -> isOpen();
            case "createChannel", "openChannel" ->
                throw new IOException("Cannot connect to RabbitMQ: " + outage, outage);
            case "close", "abort" -> {
                closed = true;
                yield null;
            }
            case "toString", "getClientProvidedName" -> NAME;
            case "hashCode" -> hashCode();
            case "getClientProperties", "getServerProperties" -> Map.of();
            case "getPort", "getChannelMax", "getFrameMax", "getHeartbeat" -> 0;
            case "removeBlockedListener" -> false;
            default -> null;
        };
    }

    private boolean isOpen() {
        return !closed
                && resource.isInGlobalTransaction()
                && (System.nanoTime() - madeAtNanos < GRACE_NANOS || !resource.isBrokerInReach());
    }
}
