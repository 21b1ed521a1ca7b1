package dev.tenon.mq.rabbitmq.internal;

import com.rabbitmq.client.Channel;
import com.rabbitmq.client.Connection;
import com.rabbitmq.client.Recoverable;
import com.rabbitmq.client.RecoverableChannel;
import com.rabbitmq.client.RecoverableConnection;
import com.rabbitmq.client.impl.NetworkConnection;
import java.io.IOException;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The application's connection. A dynamic proxy, because the interface differs between versions of the client. */
final class TransactionalConnection implements InvocationHandler {
    private final RabbitMqResource resource;
    private final Connection stock;
    private final Runnable onClose;
    private volatile boolean closed;

    private TransactionalConnection(RabbitMqResource resource, Connection stock, Runnable onClose) {
        this.resource = resource;
        this.stock = stock;
        this.onClose = onClose;
    }

    static Connection of(RabbitMqResource resource, Connection stock, Runnable onClose) {
        Class<?>[] interfaces = Stream.of(Connection.class, RecoverableConnection.class, NetworkConnection.class)
                .filter(type -> type.isInstance(stock))
                .toArray(Class<?>[]::new);
        return (Connection) Proxy.newProxyInstance(
                Connection.class.getClassLoader(), interfaces, new TransactionalConnection(resource, stock, onClose));
    }

    static boolean isProxy(@Nullable Connection connection) {
        return connection != null
                && Proxy.isProxyClass(connection.getClass())
                && Proxy.getInvocationHandler(connection) instanceof TransactionalConnection;
    }

    @Override
    @SuppressWarnings("ReferenceEquality")
    public @Nullable Object invoke(Object proxy, Method method, @Nullable Object @Nullable [] arguments)
            throws Throwable {
        return switch (method.getName()) {
            case "createChannel" -> createChannel((Connection) proxy, arguments);
            case "openChannel" -> Optional.ofNullable(createChannel((Connection) proxy, arguments));
            case "close", "abort" -> close(method, arguments);
            case "equals" -> arguments != null && proxy == arguments[0];
            default -> LazyChannel.forward(stock, method, arguments);
        };
    }

    private @Nullable Channel createChannel(Connection proxy, @Nullable Object @Nullable [] arguments)
            throws IOException {
        Channel opened = null;
        boolean deferred = arguments == null && !closed && resource.isInGlobalTransaction();
        if (!deferred) {
            opened = arguments != null && arguments[0] instanceof Integer number
                    ? stock.createChannel(number)
                    : stock.createChannel();
            if (opened == null) {
                return null;
            }
        }
        return (Channel) Proxy.newProxyInstance(
                Channel.class.getClassLoader(),
                new Class<?>[] {stock instanceof Recoverable ? RecoverableChannel.class : Channel.class},
                new TransactionalChannel(resource, proxy, new LazyChannel(stock, opened)));
    }

    private @Nullable Object close(Method method, @Nullable Object @Nullable [] arguments) throws Throwable {
        closed = true;
        try {
            return LazyChannel.forward(stock, method, arguments);
        } finally {
            onClose.run();
        }
    }
}
