package dev.tenon.mq.rocketmq;

import dev.tenon.client.Tenon;
import dev.tenon.client.internal.Client;
import dev.tenon.client.internal.Participant;
import dev.tenon.mq.internal.AtLeastOnceConfirmer;
import dev.tenon.mq.internal.MessageResource;
import java.util.ArrayDeque;
import java.util.Collection;
import java.util.Deque;
import java.util.Objects;
import java.util.concurrent.ExecutorService;
import org.apache.rocketmq.client.exception.MQBrokerException;
import org.apache.rocketmq.client.exception.MQClientException;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.client.producer.MessageQueueSelector;
import org.apache.rocketmq.client.producer.SendCallback;
import org.apache.rocketmq.client.producer.SendResult;
import org.apache.rocketmq.client.producer.TransactionMQProducer;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageQueue;
import org.apache.rocketmq.remoting.RPCHook;
import org.apache.rocketmq.remoting.exception.RemotingException;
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
    private final Client client;
    private final String resourceName;
    private volatile boolean prepareOnBroker;
    private volatile @Nullable ExecutorService callbackExecutor;
    private volatile @Nullable Running running;
    private volatile boolean everStarted;

    /** @param stops in the order to run them */
    private record Running(SendPreparer preparer, MessageResource resource, Deque<Runnable> stops) {}

    public TenonRocketMQProducer(Tenon tenon, String resourceName, String producerGroup) {
        this(tenon, resourceName, producerGroup, null);
    }

    /** With a hook that sees each request, such as {@code AclClientRPCHook}. */
    public TenonRocketMQProducer(Tenon tenon, String resourceName, String producerGroup, @Nullable RPCHook rpcHook) {
        super(producerGroup, rpcHook);
        this.tenon = tenon;
        this.client = Client.of(tenon);
        this.resourceName = Objects.requireNonNull(resourceName, "resourceName");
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
        HalfMessages halves = prepareOnBroker ? new HalfMessages(tenon, this) : null;
        if (halves != null) {
            stops.push(halves::close);
        }
        RocketMqPublisher publisher = new RocketMqPublisher(this, stock, routes, health, halves);
        MessageResource resource =
                new MessageResource(client, resourceName, new AtLeastOnceConfirmer<>(resourceName, publisher));
        stops.push(resource::close);
        AsyncSends background = new AsyncSends(resourceName, () -> callbackExecutor);
        stops.push(background::close);
        return new Running(new SendPreparer(this, stock, routes, halves, resource, background), resource, stops);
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
        return parts == null ? null : parts.resource();
    }

    @Override
    public SendResult send(Message message)
            throws MQClientException, RemotingException, MQBrokerException, InterruptedException {
        return isOutside() ? super.send(message) : sendInside(SendCall.of(message), getSendMsgTimeout());
    }

    @Override
    public SendResult send(Message message, long timeout)
            throws MQClientException, RemotingException, MQBrokerException, InterruptedException {
        return isOutside() ? super.send(message, timeout) : sendInside(SendCall.of(message), timeout);
    }

    @Override
    public void send(Message message, SendCallback callback)
            throws MQClientException, RemotingException, InterruptedException {
        if (isOutside()) {
            super.send(message, callback);
        } else {
            sendInside(SendCall.of(message), getSendMsgTimeout(), callback);
        }
    }

    @Override
    public void send(Message message, SendCallback callback, long timeout)
            throws MQClientException, RemotingException, InterruptedException {
        if (isOutside()) {
            super.send(message, callback, timeout);
        } else {
            sendInside(SendCall.of(message), timeout, callback);
        }
    }

    @Override
    public void sendOneway(Message message) throws MQClientException, RemotingException, InterruptedException {
        if (isOutside()) {
            super.sendOneway(message);
        } else {
            sendOnewayInside(SendCall.of(message));
        }
    }

    @Override
    public SendResult send(Message message, MessageQueue queue)
            throws MQClientException, RemotingException, MQBrokerException, InterruptedException {
        return isOutside()
                ? super.send(message, queue)
                : sendInside(SendCall.of(message).to(queue), getSendMsgTimeout());
    }

    @Override
    public SendResult send(Message message, MessageQueue queue, long timeout)
            throws MQClientException, RemotingException, MQBrokerException, InterruptedException {
        return isOutside()
                ? super.send(message, queue, timeout)
                : sendInside(SendCall.of(message).to(queue), timeout);
    }

    @Override
    public void send(Message message, MessageQueue queue, SendCallback callback)
            throws MQClientException, RemotingException, InterruptedException {
        if (isOutside()) {
            super.send(message, queue, callback);
        } else {
            sendInside(SendCall.of(message).to(queue), getSendMsgTimeout(), callback);
        }
    }

    @Override
    public void send(Message message, MessageQueue queue, SendCallback callback, long timeout)
            throws MQClientException, RemotingException, InterruptedException {
        if (isOutside()) {
            super.send(message, queue, callback, timeout);
        } else {
            sendInside(SendCall.of(message).to(queue), timeout, callback);
        }
    }

    @Override
    public void sendOneway(Message message, MessageQueue queue)
            throws MQClientException, RemotingException, InterruptedException {
        if (isOutside()) {
            super.sendOneway(message, queue);
        } else {
            sendOnewayInside(SendCall.of(message).to(queue));
        }
    }

    @Override
    public SendResult send(Message message, MessageQueueSelector selector, Object argument)
            throws MQClientException, RemotingException, MQBrokerException, InterruptedException {
        return isOutside()
                ? super.send(message, selector, argument)
                : sendInside(SendCall.of(message).to(selector, argument), getSendMsgTimeout());
    }

    @Override
    public SendResult send(Message message, MessageQueueSelector selector, Object argument, long timeout)
            throws MQClientException, RemotingException, MQBrokerException, InterruptedException {
        return isOutside()
                ? super.send(message, selector, argument, timeout)
                : sendInside(SendCall.of(message).to(selector, argument), timeout);
    }

    @Override
    public void send(Message message, MessageQueueSelector selector, Object argument, SendCallback callback)
            throws MQClientException, RemotingException, InterruptedException {
        if (isOutside()) {
            super.send(message, selector, argument, callback);
        } else {
            sendInside(SendCall.of(message).to(selector, argument), getSendMsgTimeout(), callback);
        }
    }

    @Override
    public void send(
            Message message, MessageQueueSelector selector, Object argument, SendCallback callback, long timeout)
            throws MQClientException, RemotingException, InterruptedException {
        if (isOutside()) {
            super.send(message, selector, argument, callback, timeout);
        } else {
            sendInside(SendCall.of(message).to(selector, argument), timeout, callback);
        }
    }

    @Override
    public void sendOneway(Message message, MessageQueueSelector selector, Object argument)
            throws MQClientException, RemotingException, InterruptedException {
        if (isOutside()) {
            super.sendOneway(message, selector, argument);
        } else {
            sendOnewayInside(SendCall.of(message).to(selector, argument));
        }
    }

    @Override
    public SendResult send(Collection<Message> messages)
            throws MQClientException, RemotingException, MQBrokerException, InterruptedException {
        return isOutside() ? super.send(messages) : sendInside(SendCall.of(messages), getSendMsgTimeout());
    }

    @Override
    public SendResult send(Collection<Message> messages, long timeout)
            throws MQClientException, RemotingException, MQBrokerException, InterruptedException {
        return isOutside() ? super.send(messages, timeout) : sendInside(SendCall.of(messages), timeout);
    }

    @Override
    public void send(Collection<Message> messages, SendCallback callback)
            throws MQClientException, RemotingException, MQBrokerException, InterruptedException {
        if (isOutside()) {
            super.send(messages, callback);
        } else {
            sendInside(SendCall.of(messages), getSendMsgTimeout(), callback);
        }
    }

    @Override
    public void send(Collection<Message> messages, SendCallback callback, long timeout)
            throws MQClientException, RemotingException, MQBrokerException, InterruptedException {
        if (isOutside()) {
            super.send(messages, callback, timeout);
        } else {
            sendInside(SendCall.of(messages), timeout, callback);
        }
    }

    @Override
    public SendResult send(Collection<Message> messages, MessageQueue queue)
            throws MQClientException, RemotingException, MQBrokerException, InterruptedException {
        return isOutside()
                ? super.send(messages, queue)
                : sendInside(SendCall.of(messages).to(queue), getSendMsgTimeout());
    }

    @Override
    public SendResult send(Collection<Message> messages, MessageQueue queue, long timeout)
            throws MQClientException, RemotingException, MQBrokerException, InterruptedException {
        return isOutside()
                ? super.send(messages, queue, timeout)
                : sendInside(SendCall.of(messages).to(queue), timeout);
    }

    @Override
    public void send(Collection<Message> messages, MessageQueue queue, SendCallback callback)
            throws MQClientException, RemotingException, MQBrokerException, InterruptedException {
        if (isOutside()) {
            super.send(messages, queue, callback);
        } else {
            sendInside(SendCall.of(messages).to(queue), getSendMsgTimeout(), callback);
        }
    }

    @Override
    public void send(Collection<Message> messages, MessageQueue queue, SendCallback callback, long timeout)
            throws MQClientException, RemotingException, MQBrokerException, InterruptedException {
        if (isOutside()) {
            super.send(messages, queue, callback, timeout);
        } else {
            sendInside(SendCall.of(messages).to(queue), timeout, callback);
        }
    }

    @Override
    public @Nullable SendResult sendDirect(
            Message message, @Nullable MessageQueue queue, @Nullable SendCallback callback)
            throws MQClientException, RemotingException, MQBrokerException, InterruptedException {
        return isOutside()
                ? super.sendDirect(message, queue, callback)
                : sendInsideEitherWay(SendCall.of(message).to(queue), callback);
    }

    @Override
    public @Nullable SendResult sendByAccumulator(
            Message message, @Nullable MessageQueue queue, @Nullable SendCallback callback)
            throws MQClientException, RemotingException, MQBrokerException, InterruptedException {
        return isOutside()
                ? super.sendByAccumulator(message, queue, callback)
                : sendInsideEitherWay(SendCall.of(message).to(queue), callback);
    }

    private boolean isOutside() {
        return client.current() == null;
    }

    @Override
    void refuseInside(String action) throws MQClientException {
        if (!isOutside()) {
            throw new MQClientException(
                    "Inside a global transaction, producer '" + resourceName + "' cannot " + action
                            + ". Nothing was sent. Make this call before or after the transaction.",
                    null);
        }
    }

    private SendResult sendInside(SendCall call, long timeout)
            throws MQClientException, RemotingException, MQBrokerException, InterruptedException {
        return preparer().send(transaction(), call, timeout);
    }

    private void sendInside(SendCall call, long timeout, SendCallback callback)
            throws MQClientException, InterruptedException {
        preparer().sendAsync(transaction(), call, timeout, callback);
    }

    private @Nullable SendResult sendInsideEitherWay(SendCall call, @Nullable SendCallback callback)
            throws MQClientException, RemotingException, MQBrokerException, InterruptedException {
        if (callback == null) {
            return sendInside(call, getSendMsgTimeout());
        }
        sendInside(call, getSendMsgTimeout(), callback);
        return null;
    }

    /** It is checked like any other send, because a failure must roll the transaction back. */
    private void sendOnewayInside(SendCall call) throws MQClientException, RemotingException, InterruptedException {
        try {
            sendInside(call, getSendMsgTimeout());
        } catch (MQBrokerException e) {
            throw new MQClientException("The broker refused the message: " + e.getErrorMessage(), e)
                    .setResponseCode(e.getResponseCode());
        }
    }

    private Participant transaction() {
        return Objects.requireNonNull(client.current());
    }

    private SendPreparer preparer() throws MQClientException {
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
