package dev.tenon.mq.rocketmqgrpc;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.tenon.client.TenonException;
import java.io.IOException;
import java.lang.reflect.AccessibleObject;
import java.lang.reflect.Field;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeoutException;
import org.apache.rocketmq.client.apis.ClientConfiguration;
import org.apache.rocketmq.client.apis.message.Message;
import org.apache.rocketmq.client.apis.message.MessageBuilder;
import org.apache.rocketmq.client.apis.message.MessageId;
import org.apache.rocketmq.client.apis.producer.Producer;
import org.apache.rocketmq.client.java.exception.BadRequestException;
import org.apache.rocketmq.client.java.exception.ForbiddenException;
import org.apache.rocketmq.client.java.exception.InternalErrorException;
import org.apache.rocketmq.client.java.exception.NotFoundException;
import org.apache.rocketmq.client.java.exception.PayloadTooLargeException;
import org.apache.rocketmq.client.java.exception.RequestHeaderFieldsTooLargeException;
import org.apache.rocketmq.client.java.exception.UnauthorizedException;
import org.apache.rocketmq.client.java.impl.ClientImpl;
import org.apache.rocketmq.client.java.impl.producer.PublishingLoadBalancer;
import org.apache.rocketmq.client.java.impl.producer.PublishingSettings;
import org.apache.rocketmq.client.java.message.MessageBuilderImpl;
import org.apache.rocketmq.client.java.message.MessageIdCodec;
import org.apache.rocketmq.client.java.message.PublishingMessageImpl;
import org.apache.rocketmq.client.java.route.Endpoints;
import org.apache.rocketmq.client.java.route.MessageQueueImpl;
import org.apache.rocketmq.client.java.route.TopicRouteData;
import org.jspecify.annotations.Nullable;

/**
 * All that Tenon uses of the gRPC client beyond its API. That API gives a message a new id at each send, and has no way
 * to ask about a topic without sending to it. Thread-safe.
 */
final class GrpcClientInternals {
    private static final String STOCK_PRODUCER = "org.apache.rocketmq.client.java.impl.producer.ProducerImpl";

    /** A message that the client would send, with a fresh id. */
    record CheckedMessage(MessageId id, String type) {}

    /** Where a topic is, and which types of message it takes. */
    record TopicRoute(PublishingLoadBalancer queues, List<String> brokers, List<String> types) {}

    /** What a failed request says. */
    enum FailureKind {
        /** The topic does not exist, or all its brokers are down. */
        NO_ROUTE,
        /** The same request will always fail. */
        INVALID,
        /** This producer's credentials do not allow it. */
        DENIED,
        UNAVAILABLE
    }

    private final ClientImpl producer;
    private final PublishingSettings settings;
    private final Duration requestTimeout;
    private final String namespace;
    private final Map<?, ?> cachedRoutes;
    private final Method fetchRoute;
    private final Method fetchRouteUncached;
    private final Method sendOnce;
    private final Field messageId;

    private GrpcClientInternals(ClientImpl producer) throws ReflectiveOperationException {
        this.producer = producer;
        settings = (PublishingSettings) producer.getSettings();
        requestTimeout = producer.getClientConfiguration().getRequestTimeout();
        namespace = namespaceOf(producer.getClientConfiguration());
        cachedRoutes = (Map<?, ?>)
                open(ClientImpl.class.getDeclaredField("topicRouteCache")).get(producer);
        fetchRoute = returningFuture(ClientImpl.class.getDeclaredMethod("fetchTopicRoute", String.class));
        fetchRouteUncached = returningFuture(ClientImpl.class.getDeclaredMethod("fetchTopicRoute0", String.class));
        sendOnce = returningFuture(
                producer.getClass().getDeclaredMethod("send0", Endpoints.class, List.class, MessageQueueImpl.class));
        messageId = open(PublishingMessageImpl.class.getDeclaredField("messageId"));
    }

    /** Checks now, rather than after a commit, that this version of the client has what is needed. */
    static GrpcClientInternals of(Producer stock) {
        if (!stock.getClass().getName().equals(STOCK_PRODUCER)) {
            throw new TenonException(
                    "Tenon needs the producer that RocketMQ's ProducerBuilder returned, but was given a "
                            + stock.getClass().getName() + ". Wrap that producer first, and decorate the result.");
        }
        try {
            GrpcClientInternals internals = new GrpcClientInternals((ClientImpl) stock);
            Message sample =
                    newMessage().setTopic("sample").setBody(new byte[1]).build();
            String id = internals.check(sample).id().toString();
            if (!internals.withId(sample, id).getMessageId().toString().equals(id)) {
                throw new IllegalAccessException("A message does not keep the id that it is given.");
            }
            return internals;
        } catch (ReflectiveOperationException | IOException | LinkageError | ClassCastException e) {
            throw new TenonException(
                    "Tenon cannot use this version of rocketmq-client-java: " + e + " Use one from 5.0.5 to 5.2.2.", e);
        }
    }

    static MessageBuilder newMessage() {
        return new MessageBuilderImpl();
    }

    static FailureKind kindOf(Exception failure) {
        String text = String.valueOf(failure.getMessage());
        if (failure instanceof NotFoundException) {
            return FailureKind.NO_ROUTE;
        }
        if (failure instanceof UnauthorizedException || failure instanceof ForbiddenException) {
            return FailureKind.DENIED;
        }
        // The proxy gives this type to a topic while it cannot ask the broker, and for a while afterwards.
        boolean badRequest = failure instanceof BadRequestException && !text.contains("expected type is UNSPECIFIED");
        // It has no code for the broker's MESSAGE_ILLEGAL.
        boolean illegal = failure instanceof InternalErrorException
                && (text.contains("the message is illegal") || text.contains("timer message illegal"));
        boolean tooLarge =
                failure instanceof PayloadTooLargeException || failure instanceof RequestHeaderFieldsTooLargeException;
        return badRequest || illegal || tooLarge ? FailureKind.INVALID : FailureKind.UNAVAILABLE;
    }

    /** Empty for none. */
    String namespace() {
        return namespace;
    }

    Duration requestTimeout() {
        return requestTimeout;
    }

    /** Whether the proxy holds messages to their topic's type. It says so with the first route. */
    boolean checksTypes() {
        return settings.isValidateMessageType();
    }

    /** Makes the client's own checks, and fails as its send does. */
    CheckedMessage check(Message message) throws IOException {
        requireRunning();
        PublishingMessageImpl checked = new PublishingMessageImpl(message, settings, false);
        return new CheckedMessage(
                checked.getMessageId(), checked.getMessageType().name());
    }

    /** Asks the proxy. The client's plain sends then use the same route. */
    TopicRoute fetchRoute(String topic) throws Exception {
        return routeOf((TopicRouteData) await(start(fetchRoute, topic)));
    }

    /** The last one that the client had, as for a topic that it was built with. */
    @Nullable
    TopicRoute cachedRoute(String topic) {
        try {
            return cachedRoutes.get(topic) instanceof TopicRouteData data ? routeOf(data) : null;
        } catch (IllegalArgumentException noWritableQueue) {
            return null;
        }
    }

    /** A broker has a topic of its own name. False if the proxy has no route to that. */
    boolean isBrokerUp(String broker) throws InterruptedException {
        try {
            await(start(fetchRouteUncached, broker));
            return true;
        } catch (InterruptedException e) {
            throw e;
        } catch (Exception e) {
            // A proxy that runs inside that broker refuses the request, which also shows that the broker is up.
            return e instanceof BadRequestException
                    && String.valueOf(e.getMessage()).contains("system topic");
        }
    }

    /**
     * Makes one attempt. It succeeds only on the status OK, which the proxy withholds after a flush or replica timeout.
     *
     * @throws IOException if the body is above the proxy's limit
     */
    Future<?> send(TopicRoute route, Message message, String id) throws Exception {
        MessageQueueImpl queue = message.getMessageGroup()
                .map(route.queues()::takeMessageQueueByMessageGroup)
                .orElseGet(() -> route.queues().takeMessageQueues(Set.of(), 1).get(0));
        return start(sendOnce, queue.getBroker().getEndpoints(), List.of(withId(message, id)), queue);
    }

    /** The client's requests have deadlines of their own. A first route takes two requests and a pause. */
    Object await(Future<?> request) throws Exception {
        Duration limit = requestTimeout.multipliedBy(2).plusSeconds(3);
        try {
            return request.get(NANOSECONDS.convert(limit), NANOSECONDS);
        } catch (ExecutionException e) {
            throw e.getCause() instanceof Exception cause ? cause : e;
        } catch (TimeoutException e) {
            throw new TimeoutException("RocketMQ's proxy did not answer within " + limit + ".");
        }
    }

    private PublishingMessageImpl withId(Message message, String id) throws IOException, IllegalAccessException {
        PublishingMessageImpl outgoing = new PublishingMessageImpl(message, settings, false);
        messageId.set(outgoing, MessageIdCodec.getInstance().decode(id));
        return outgoing;
    }

    private Future<?> start(Method request, Object... arguments) throws Exception {
        requireRunning();
        try {
            return (Future<?>) Objects.requireNonNull(request.invoke(producer, arguments));
        } catch (InvocationTargetException e) {
            throw e.getCause() instanceof Exception cause ? cause : e;
        }
    }

    private void requireRunning() {
        if (!producer.isRunning()) {
            throw new IllegalStateException("The producer is closed.");
        }
    }

    private static TopicRoute routeOf(TopicRouteData data) {
        List<MessageQueueImpl> queues = data.getMessageQueues();
        return new TopicRoute(
                new PublishingLoadBalancer(data),
                queues.stream()
                        .map(queue -> queue.getBroker().getName())
                        .distinct()
                        .toList(),
                queues.get(0).getAcceptMessageTypes().stream().map(Enum::name).toList());
    }

    private static String namespaceOf(ClientConfiguration configuration) {
        try {
            return Objects.requireNonNullElse(configuration.getNamespace(), "");
        } catch (NoSuchMethodError olderThanNamespaces) {
            return "";
        }
    }

    private static Method returningFuture(Method method) throws NoSuchMethodException {
        if (!Future.class.isAssignableFrom(method.getReturnType())) {
            throw new NoSuchMethodException(method + " returns no future.");
        }
        return open(method);
    }

    private static <T extends AccessibleObject> T open(T member) {
        member.setAccessible(true);
        return member;
    }
}
