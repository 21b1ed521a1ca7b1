package dev.tenon.spring.internal.messaging.rabbitmq;

import com.rabbitmq.client.Address;
import com.rabbitmq.client.ConnectionFactory;
import java.io.IOException;
import java.lang.reflect.Method;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.rabbit.connection.AbstractConnectionFactory;
import org.springframework.amqp.rabbit.connection.CompositeConnectionListener;
import org.springframework.beans.DirectFieldAccessor;
import org.springframework.util.ReflectionUtils;

/**
 * The members of a connection factory that Spring does not make public. Tenon goes beneath the factory, because its
 * {@code createConnection} is final, and so no stand-in of the same class could intercept it.
 */
final class SpringAmqpInternals {
    private static final String LISTENERS = "connectionListener";

    private final AbstractConnectionFactory factory;
    private final Method getAddresses;

    SpringAmqpInternals(AbstractConnectionFactory factory) {
        this.factory = factory;
        getAddresses = Objects.requireNonNull(
                ReflectionUtils.findMethod(AbstractConnectionFactory.class, "getAddresses"), "getAddresses");
        ReflectionUtils.makeAccessible(getAddresses);
    }

    /** Null in a mock. */
    @Nullable
    CompositeConnectionListener listeners() {
        return (CompositeConnectionListener) new DirectFieldAccessor(factory).getPropertyValue(LISTENERS);
    }

    void replace(ConnectionFactory clientFactory, CompositeConnectionListener listeners) {
        DirectFieldAccessor fields = new DirectFieldAccessor(factory);
        fields.setPropertyValue("rabbitConnectionFactory", clientFactory);
        fields.setPropertyValue(LISTENERS, listeners);
    }

    boolean hasResolver() {
        return new DirectFieldAccessor(factory).getPropertyValue("addressResolver") != null;
    }

    boolean hasAddresses(List<?> addresses) throws IOException {
        return Set.copyOf(addresses).equals(Set.copyOf(addresses()));
    }

    /** Empty if it connects to the client factory's host and port. */
    List<Address> addresses() throws IOException {
        try {
            return getAddresses.invoke(factory) instanceof List<?> addresses
                    ? addresses.stream().map(Address.class::cast).toList()
                    : List.of();
        } catch (ReflectiveOperationException e) {
            throw new IOException("Cannot find RabbitMQ's addresses: " + e.getCause(), e);
        }
    }
}
