package dev.tenon.mq.rocketmqgrpc;

import com.google.protobuf.ByteString;
import dev.tenon.client.internal.Client;
import dev.tenon.client.internal.Participant;
import dev.tenon.client.internal.PhaseOneOperation;
import dev.tenon.mq.internal.AtLeastOnceConfirmer;
import dev.tenon.mq.internal.EarlierMessagePendingException;
import dev.tenon.mq.internal.MessageResource;
import dev.tenon.proto.internal.RocketMqGrpcBranch;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import org.apache.rocketmq.client.apis.ClientException;
import org.apache.rocketmq.client.apis.message.Message;
import org.apache.rocketmq.client.apis.producer.Producer;
import org.apache.rocketmq.client.apis.producer.SendReceipt;
import org.jspecify.annotations.Nullable;

/**
 * Takes the calls to a {@link TenonRocketMQGrpcProducer}. A class that implemented {@link Producer} would fit one
 * version of the client only, as the interface grows. Here a method that Tenon does not know is refused in a global
 * transaction.
 */
final class GrpcCallRouter implements InvocationHandler {
    private final Client client;
    private final String resourceName;
    private final Producer stock;
    private final Duration maxDelay;
    private final GrpcClientInternals internals;
    private final GrpcTopics topics;
    private final MessageResource resource;

    GrpcCallRouter(Client client, String resourceName, Producer stock, Duration maxDelay) {
        this.client = client;
        this.resourceName = resourceName;
        this.stock = stock;
        this.maxDelay = maxDelay;
        internals = GrpcClientInternals.of(stock);
        topics = new GrpcTopics(resourceName, internals);
        resource = new MessageResource(
                client, resourceName, new AtLeastOnceConfirmer<>(resourceName, new GrpcPublisher(internals, topics)));
    }

    @Override
    public @Nullable Object invoke(Object proxy, Method method, @Nullable Object[] arguments) throws Throwable {
        if (method.getDeclaringClass() == Object.class) {
            return switch (method.getName()) {
                case "equals" -> proxy == arguments[0];
                case "hashCode" -> System.identityHashCode(proxy);
                default -> "TenonRocketMQGrpcProducer[" + resourceName + "]";
            };
        }
        if (method.getName().equals("close")) {
            resource.close();
            topics.close();
            stock.close();
            return null;
        }
        try {
            return route(method, arguments);
        } catch (ClientException | RuntimeException e) {
            if (method.getReturnType() == CompletableFuture.class) {
                return CompletableFuture.failedFuture(e);
            }
            throw e;
        }
    }

    private @Nullable Object route(Method method, @Nullable Object[] arguments) throws Throwable {
        boolean async = method.getName().equals("sendAsync");
        boolean send = (async || method.getName().equals("send"))
                && method.getParameterCount() == 1
                && method.getParameterTypes()[0] == Message.class;
        Participant transaction = client.current();
        if (transaction != null) {
            if (!send) {
                throw new ClientException("Inside a global transaction, producer '" + resourceName + "' cannot take a"
                        + " call to " + method.getName() + ", which a rollback would not undo. Nothing was sent. Use a"
                        + " plain send, or make this call before or after the transaction.");
            }
            SendReceipt receipt = prepare(transaction, (Message) arguments[0]);
            return async ? CompletableFuture.completedFuture(receipt) : receipt;
        }
        if (send && arguments[0] instanceof Message message) {
            awaitEarlierMessages(message);
        }
        try {
            return method.invoke(stock, arguments);
        } catch (InvocationTargetException e) {
            throw Objects.requireNonNullElse(e.getCause(), e);
        }
    }

    private SendReceipt prepare(Participant transaction, @Nullable Message message) throws ClientException {
        try (PhaseOneOperation send = resource.openSend(transaction)) {
            try {
                GrpcClientInternals.CheckedMessage checked =
                        internals.check(Objects.requireNonNull(message, "message"));
                RocketMqGrpcBranch.Builder stored =
                        GrpcPayloads.copyOf(message, checked, transaction.xid().toString());
                GrpcMessageRules.check(stored, maxDelay);
                stored.addAllBrokers(
                        topics.routeFor(message.getTopic(), checked.type()).brokers());
                resource.prepare(send, stored.build().toByteString(), GrpcPayloads.lane(stored));
                send.succeed();
                return new PreparedReceipt(checked.id(), stored.hasDeliveryTimestamp());
            } catch (ClientException | RuntimeException e) {
                send.fail(e);
                throw e;
            } catch (Exception e) {
                ClientException failure = asClientException(e);
                send.fail(failure);
                throw failure;
            }
        }
    }

    private void awaitEarlierMessages(Message message) throws ClientException {
        if (resource.mayHaveUnconfirmedMessages() && message.getMessageGroup().isPresent()) {
            String lane = GrpcPayloads.lane(
                    message.getTopic(), message.getMessageGroup().get());
            try {
                resource.awaitConfirmed(lane, ByteString.EMPTY, internals.requestTimeout());
            } catch (EarlierMessagePendingException | InterruptedException e) {
                throw asClientException(e);
            }
        }
    }

    private static ClientException asClientException(Exception failure) {
        if (failure instanceof InterruptedException) {
            Thread.currentThread().interrupt();
        }
        return new ClientException(Objects.requireNonNullElse(failure.getMessage(), failure.toString()), failure);
    }
}
