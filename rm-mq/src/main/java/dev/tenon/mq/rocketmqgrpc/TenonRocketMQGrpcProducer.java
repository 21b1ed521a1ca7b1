package dev.tenon.mq.rocketmqgrpc;

import dev.tenon.client.Tenon;
import dev.tenon.client.internal.Client;
import java.lang.reflect.Proxy;
import java.time.Duration;
import java.util.Objects;
import org.apache.rocketmq.client.apis.producer.Producer;

/**
 * A gRPC {@link Producer} whose sends follow the global transaction. Inside one, consumers get a message only after
 * the commit, and a send that fails rolls the transaction back. Outside one, the stock producer sends. Thread-safe.
 *
 * <pre>{@code
 * Producer stock = provider.newProducerBuilder().setClientConfiguration(configuration).build();
 * Producer events = TenonRocketMQGrpcProducer.wrap(tenon, "events", stock);
 * tenon.run(() -> {
 *     orders.insert(order);
 *     events.send(message);
 * });
 * }</pre>
 *
 * <p>Any open producer of the same resource name may deliver a committed message, so all of them must use the same
 * RocketMQ cluster. Closing first delivers what is due, for a few seconds at most, and then closes the stock producer.
 */
public interface TenonRocketMQGrpcProducer extends Producer {
    /** The proxy's default for {@code maxDelayTimeMills}. */
    Duration DEFAULT_MAX_DELAY = Duration.ofDays(1);

    /**
     * Takes the producer over, and takes up the delivery of this resource's committed messages.
     *
     * @param stock as the client's {@code ProducerBuilder} returned it
     * @throws dev.tenon.client.TenonException if it is another kind of producer, or of a client that Tenon cannot use
     */
    static TenonRocketMQGrpcProducer wrap(Tenon tenon, String resourceName, Producer stock) {
        return wrap(tenon, resourceName, stock, DEFAULT_MAX_DELAY);
    }

    /** For a proxy whose {@code maxDelayTimeMills} is not the default, since it does not tell its clients. */
    static TenonRocketMQGrpcProducer wrap(Tenon tenon, String resourceName, Producer stock, Duration maxDelay) {
        if (maxDelay.isNegative() || maxDelay.isZero()) {
            throw new IllegalArgumentException("The longest delay must be positive, but is " + maxDelay + ".");
        }
        Objects.requireNonNull(resourceName, "resourceName");
        return (TenonRocketMQGrpcProducer) Proxy.newProxyInstance(
                TenonRocketMQGrpcProducer.class.getClassLoader(),
                new Class<?>[] {TenonRocketMQGrpcProducer.class},
                new GrpcCallRouter(Client.of(tenon), resourceName, stock, maxDelay));
    }
}
