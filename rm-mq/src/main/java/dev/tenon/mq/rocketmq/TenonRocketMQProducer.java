package dev.tenon.mq.rocketmq;

import dev.tenon.client.Tenon;
import dev.tenon.client.internal.Client;
import dev.tenon.mq.internal.AtLeastOnceConfirmer;
import dev.tenon.mq.internal.MessageResource;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Objects;
import java.util.concurrent.ExecutorService;
import org.apache.rocketmq.client.exception.MQClientException;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.client.producer.TransactionMQProducer;
import org.apache.rocketmq.remoting.RPCHook;
import org.jspecify.annotations.Nullable;

/**
 * A {@link DefaultMQProducer} whose sends follow the global transaction. Inside one, consumers get a message only
 * after the commit, and a send that fails rolls the transaction back. Outside one, it is the stock producer,
 * except that a send to a chosen queue first waits for the messages that this producer has committed to that queue.
 *
 * <pre>{@code
 * DefaultMQProducer events = new TenonRocketMQProducer(tenon, "events", "order-service");
 * events.setNamesrvAddr("127.0.0.1:9876");
 * events.start();
 * tenon.run(() -> {
 *     orders.insert(order);
 *     events.send(message);
 * });
 * }</pre>
 *
 * <p>Any started producer of the same resource name may deliver a committed message, so all of them must use the same
 * RocketMQ cluster.
 *
 * <p>It is also a {@link TransactionMQProducer}, as Spring's {@code RocketMQTemplate} expects, so RocketMQ's own
 * transactional messages keep working outside global transactions.
 */
public class TenonRocketMQProducer extends RefusingProducer {
    private final Tenon tenon;
    private volatile boolean prepareOnBroker;
    private volatile @Nullable ExecutorService callbackExecutor;
    private volatile @Nullable Running running;
    private volatile boolean everStarted;

    /** @param stops in the order to run them */
    private record Running(SendPreparer preparer, Deque<Runnable> stops) {}

    public TenonRocketMQProducer(Tenon tenon, String resourceName, String producerGroup) {
        this(tenon, resourceName, producerGroup, null);
    }

    /** With a hook that sees each request, such as {@code AclClientRPCHook}. */
    public TenonRocketMQProducer(Tenon tenon, String resourceName, String producerGroup, @Nullable RPCHook rpcHook) {
        super(Client.of(tenon), Objects.requireNonNull(resourceName, "resourceName"), producerGroup, rpcHook);
        this.tenon = tenon;
    }

    /**
     * Whether the broker must accept each message, as a half message, before its send returns. By default only the
     * coordinator holds a message until the commit, so sends cost no round trip and go on while the broker is down.
     *
     * @throws IllegalStateException after {@link #start}
     */
    public void setPrepareOnBroker(boolean prepareOnBroker) {
        if (everStarted) {
            throw new IllegalStateException("Call setPrepareOnBroker before start().");
        }
        this.prepareOnBroker = prepareOnBroker;
    }

    public boolean isPrepareOnBroker() {
        return prepareOnBroker;
    }

    @Override
    public void setCallbackExecutor(ExecutorService executor) {
        super.setCallbackExecutor(executor);
        callbackExecutor = executor;
    }

    /** Starts the producer, and takes up the delivery of this resource's committed messages. */
    @Override
    public void start() throws MQClientException {
        if (prepareOnBroker) {
            HalfMessages.checkClient();
        }
        super.start();
        everStarted = true;
        Deque<Runnable> stops = new ArrayDeque<>();
        try {
            running = open(stops);
        } catch (MQClientException | RuntimeException e) {
            stops.forEach(Runnable::run);
            super.shutdown();
            throw e;
        }
    }

    private Running open(Deque<Runnable> stops) throws MQClientException {
        BrokerHealth health = new BrokerHealth(resourceName, this, stock);
        stops.push(health::close);
        TopicRoutes routes = new TopicRoutes(resourceName, this, stock, health);
        stops.push(routes::close);
        HalfMessages halfMessages = prepareOnBroker ? new HalfMessages(tenon, this) : null;
        if (halfMessages != null) {
            stops.push(halfMessages::close);
        }
        String identity = RocketMqPublisher.identityOf(this);
        RocketMqPublisher publisher = new RocketMqPublisher(identity, this, stock, routes, health, halfMessages);
        MessageResource resource =
                new MessageResource(client, resourceName, new AtLeastOnceConfirmer<>(resourceName, publisher));
        stops.push(resource::close);
        AsyncSends background = new AsyncSends(resourceName, () -> callbackExecutor);
        stops.push(background::close);
        return new Running(new SendPreparer(this, stock, routes, halfMessages, resource, background), stops);
    }

    /** First delivers what is due, for a few seconds at most. The rest waits for another producer of the resource. */
    @Override
    public void shutdown() {
        Running parts = running;
        if (parts != null) {
            parts.stops().forEach(Runnable::run);
            running = null;
        }
        super.shutdown();
    }

    @Override
    @Nullable
    MessageResource resource() {
        Running parts = running;
        return parts == null ? null : parts.preparer().resource();
    }

    @Override
    SendPreparer preparer() throws MQClientException {
        Running parts = running;
        if (parts == null) {
            String reason =
                    "producer '" + resourceName + (everStarted ? "' has shut down." : "' has not been started.");
            MQClientException failure =
                    new MQClientException("Cannot send: " + reason + (everStarted ? "" : " Call start() first."), null);
            transaction().markRollbackOnly(reason, failure);
            throw failure;
        }
        return parts.preparer();
    }
}
