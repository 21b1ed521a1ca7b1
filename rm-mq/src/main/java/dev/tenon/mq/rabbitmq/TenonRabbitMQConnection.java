package dev.tenon.mq.rabbitmq;

import com.rabbitmq.client.Address;
import com.rabbitmq.client.AddressResolver;
import com.rabbitmq.client.Connection;
import com.rabbitmq.client.ConnectionFactory;
import dev.tenon.client.Tenon;
import dev.tenon.mq.rabbitmq.internal.RabbitMqConnector;
import dev.tenon.mq.rabbitmq.internal.RabbitMqResource;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.TimeoutException;

/**
 * Opens RabbitMQ connections on whose channels {@code basicPublish} commits or rolls back with the global transaction.
 * Outside a global transaction they are the stock ones.
 *
 * <pre>{@code
 * Connection connection = TenonRabbitMQConnection.open(tenon, "events", factory);
 * Channel channel = connection.createChannel();
 * tenon.run(() -> {
 *     orders.insert(order);
 *     channel.basicPublish("orders", "placed", null, order.json());
 * });
 * }</pre>
 *
 * <p>Keep the connection open for the life of the application: while open, it also delivers what other connections of
 * the same resource name have committed.
 */
public final class TenonRabbitMQConnection {
    private TenonRabbitMQConnection() {}

    /**
     * Takes the place of {@link ConnectionFactory#newConnection()}.
     *
     * @param resource the same name in every instance of the service; it stays bound to one virtual host
     */
    public static Connection open(Tenon tenon, String resource, ConnectionFactory factory)
            throws IOException, TimeoutException {
        return open(tenon, resource, factory, factory.newConnection(), ConnectionFactory::newConnection);
    }

    /** Takes the place of {@link ConnectionFactory#newConnection(List)}. */
    public static Connection open(Tenon tenon, String resource, ConnectionFactory factory, List<Address> addresses)
            throws IOException, TimeoutException {
        List<Address> kept = List.copyOf(addresses);
        return open(
                tenon, resource, factory, factory.newConnection(kept), (own, name) -> own.newConnection(kept, name));
    }

    /** Takes the place of {@link ConnectionFactory#newConnection(AddressResolver)}. */
    public static Connection open(Tenon tenon, String resource, ConnectionFactory factory, AddressResolver addresses)
            throws IOException, TimeoutException {
        Connection stock = factory.newConnection(addresses);
        return open(tenon, resource, factory, stock, (own, name) -> own.newConnection(null, addresses, name));
    }

    private static Connection open(
            Tenon tenon, String resource, ConnectionFactory factory, Connection stock, RabbitMqConnector connector) {
        try {
            // A copy, because the caller may go on to point its factory elsewhere.
            return new RabbitMqResource(tenon, resource, factory.clone(), connector, frame -> false)
                    .wrapAndCloseWith(stock);
        } catch (RuntimeException e) {
            stock.abort();
            throw e;
        }
    }
}
