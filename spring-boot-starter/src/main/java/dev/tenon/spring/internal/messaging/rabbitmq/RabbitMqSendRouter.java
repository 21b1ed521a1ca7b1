package dev.tenon.spring.internal.messaging.rabbitmq;

import com.rabbitmq.client.Address;
import com.rabbitmq.client.AddressResolver;
import com.rabbitmq.client.AuthenticationFailureException;
import com.rabbitmq.client.Connection;
import com.rabbitmq.client.ConnectionFactory;
import com.rabbitmq.client.Recoverable;
import com.rabbitmq.client.RecoveryListener;
import dev.tenon.client.Tenon;
import dev.tenon.mq.rabbitmq.internal.RabbitMqResource;
import dev.tenon.spring.internal.BeanProxies;
import dev.tenon.spring.internal.messaging.BrokerPostProcessor;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.TimeoutException;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.rabbit.connection.AbstractConnectionFactory;
import org.springframework.amqp.rabbit.connection.CompositeConnectionListener;
import org.springframework.aop.framework.AopProxyUtils;
import org.springframework.util.function.SingletonSupplier;

/** Wraps each connection that one of Spring's factories opens, beneath Spring's caches, confirms and transactions. */
final class RabbitMqSendRouter implements BrokerPostProcessor.SendRouter {
    private final ConnectionFactory clientFactory;
    private final SpringAmqpInternals spring;
    private final SingletonSupplier<RabbitMqResource> resource;
    private volatile boolean opened;
    private volatile @Nullable Exception outage;

    RabbitMqSendRouter(Tenon tenon, String name, AbstractConnectionFactory factory) {
        clientFactory = stockOf(factory);
        spring = new SpringAmqpInternals(factory);
        resource = SingletonSupplier.of(() -> {
            RabbitMqResource made =
                    new RabbitMqResource(tenon, name, clientFactory, this::connect, RabbitMqSendRouter::awaitsReply);
            opened = true;
            return made;
        });
    }

    static boolean needsCover(AbstractConnectionFactory factory) {
        CompositeConnectionListener listeners = new SpringAmqpInternals(factory).listeners();
        return listeners != null && !BeanProxies.hasInterceptor(listeners, RealConnectionsOnly.class);
    }

    /** True of the factory that Spring makes by itself for {@code usePublisherConnection}. */
    boolean hasSameBrokersAs(AbstractConnectionFactory other) {
        try {
            return needsCover(other)
                    && stockOf(other).equals(clientFactory)
                    && (spring.hasResolver() || spring.hasAddresses(new SpringAmqpInternals(other).addresses()));
        } catch (IOException unknown) {
            return false;
        }
    }

    void install(AbstractConnectionFactory factory) {
        SpringAmqpInternals target = new SpringAmqpInternals(factory);
        target.replace(
                BeanProxies.of(clientFactory, new ConnectionWrapper(target)),
                BeanProxies.of(Objects.requireNonNull(target.listeners()), new RealConnectionsOnly()));
        // A connection that it opened while it was being set up is not wrapped.
        factory.resetConnection();
    }

    @Override
    public void open() {
        resource.obtain();
    }

    @Override
    public void close() {
        if (opened) {
            resource.obtain().close();
        }
    }

    /** An application may build a second factory on the first one's client factory. */
    private static ConnectionFactory stockOf(AbstractConnectionFactory factory) {
        ConnectionFactory found = factory.getRabbitConnectionFactory();
        return BeanProxies.hasInterceptor(found, ConnectionWrapper.class)
                ? (ConnectionFactory) Objects.requireNonNull(AopProxyUtils.getSingletonTarget(found))
                : found;
    }

    private static boolean awaitsReply(StackWalker.StackFrame frame) {
        return frame.getClassName().startsWith("org.springframework.amqp.rabbit.")
                && frame.getMethodName().contains("endAndReceive");
    }

    private Connection connect(ConnectionFactory own, String name) throws IOException, TimeoutException {
        List<Address> addresses = new ArrayList<>(spring.addresses());
        Collections.shuffle(addresses);
        return addresses.isEmpty() ? own.newConnection(name) : own.newConnection(addresses, name);
    }

    private final class ConnectionWrapper implements MethodInterceptor {
        private final SpringAmqpInternals owner;

        ConnectionWrapper(SpringAmqpInternals owner) {
            this.owner = owner;
        }

        @Override
        public @Nullable Object invoke(MethodInvocation call) throws Throwable {
            if (!call.getMethod().getName().equals("newConnection") || !goesToOwnBrokers(call)) {
                return call.proceed();
            }
            RabbitMqResource rabbit = resource.obtain();
            Exception known = outage;
            if (known != null && rabbit.isInGlobalTransaction() && !rabbit.isBrokerInReach()) {
                return rabbit.wrap(OfflineRabbitConnection.of(rabbit, known));
            }
            try {
                Connection stock = (Connection) Objects.requireNonNull(call.proceed());
                outage = null;
                closeInPlaceOfRecovery(stock);
                return rabbit.wrap(stock);
            } catch (AuthenticationFailureException e) {
                throw e;
            } catch (IOException | TimeoutException e) {
                outage = e;
                if (!rabbit.isInGlobalTransaction()) {
                    throw e;
                }
                return rabbit.wrap(OfflineRabbitConnection.of(rabbit, e));
            }
        }

        /** Whoever borrows the client factory for other brokers must not have its messages delivered to these. */
        private boolean goesToOwnBrokers(MethodInvocation call) throws IOException {
            if (owner.hasResolver()) {
                return true;
            }
            for (Object argument : call.getArguments()) {
                if (argument instanceof List<?> addresses) {
                    return owner.hasAddresses(addresses);
                }
                if (argument instanceof AddressResolver || argument instanceof Address[]) {
                    return false;
                }
            }
            return owner.hasAddresses(List.of());
        }

        /** Spring does the same, but does not recognise a wrapped connection as one that recovers. */
        private static void closeInPlaceOfRecovery(Connection stock) {
            if (stock instanceof Recoverable recovering) {
                recovering.addRecoveryListener(new RecoveryListener() {
                    @Override
                    public void handleRecoveryStarted(Recoverable recoverable) {
                        stock.abort();
                    }

                    @Override
                    public void handleRecovery(Recoverable recoverable) {
                        stock.abort();
                    }
                });
            }
        }
    }

    /** A listener such as {@code RabbitAdmin} would try to declare queues on an offline connection. */
    private static final class RealConnectionsOnly implements MethodInterceptor {
        @Override
        public @Nullable Object invoke(MethodInvocation call) throws Throwable {
            boolean offline = call.getMethod().getName().equals("onCreate")
                    && call.getArguments()[0] instanceof org.springframework.amqp.rabbit.connection.Connection made
                    && OfflineRabbitConnection.isOffline(made.getDelegate());
            return offline ? null : call.proceed();
        }
    }
}
