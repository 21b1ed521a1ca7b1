package dev.tenon.mq.rabbitmq.internal;

import com.rabbitmq.client.AMQP;
import com.rabbitmq.client.AlreadyClosedException;
import com.rabbitmq.client.Channel;
import com.rabbitmq.client.ConfirmCallback;
import com.rabbitmq.client.ConfirmListener;
import com.rabbitmq.client.Connection;
import com.rabbitmq.client.Return;
import com.rabbitmq.client.ReturnCallback;
import com.rabbitmq.client.ReturnListener;
import com.rabbitmq.client.ShutdownListener;
import com.rabbitmq.client.ShutdownSignalException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The application's channel. A dynamic proxy, so that no form of {@code basicPublish} in any client gets past. */
final class TransactionalChannel implements InvocationHandler {
    private static final @Nullable Object[] NONE = {};

    private final RabbitMqResource resource;
    private final Connection connection;
    private final LazyChannel stock;
    private final PublisherConfirms confirms;
    private final ChannelTransaction transaction;
    private volatile boolean closed;

    TransactionalChannel(RabbitMqResource resource, Connection connection, LazyChannel stock) {
        this.resource = resource;
        this.connection = connection;
        this.stock = stock;
        confirms = new PublisherConfirms(stock);
        transaction = new ChannelTransaction(stock);
    }

    @Override
    @SuppressWarnings("ReferenceEquality")
    public @Nullable Object invoke(Object proxy, Method method, @Nullable Object @Nullable [] given) throws Throwable {
        @Nullable Object[] arguments = given == null ? NONE : given;
        return switch (method.getName()) {
            case "basicPublish" -> publish(method, arguments);
            case "basicAck", "basicNack", "basicReject" -> {
                try {
                    yield forward(method, arguments);
                } finally {
                    transaction.addBrokerWork();
                }
            }
            case "txSelect" -> {
                transaction.select();
                yield new AMQP.Tx.SelectOk.Builder().build();
            }
            case "txCommit" -> {
                requireNotClosed();
                transaction.commit();
                yield new AMQP.Tx.CommitOk.Builder().build();
            }
            case "txRollback" -> {
                requireNotClosed();
                transaction.rollBack();
                yield new AMQP.Tx.RollbackOk.Builder().build();
            }
            case "confirmSelect" -> {
                confirms.select();
                yield new AMQP.Confirm.SelectOk.Builder().build();
            }
            case "getNextPublishSeqNo" -> confirms.nextNumber();
            case "waitForConfirms", "waitForConfirmsOrDie" -> confirms.await(method, arguments);
            case "addConfirmListener" -> addConfirmListener(arguments);
            case "removeConfirmListener" -> confirms.listeners().remove((ConfirmListener) arguments[0]);
            case "clearConfirmListeners" -> {
                confirms.listeners().clear();
                yield null;
            }
            case "addReturnListener" -> addReturnListener(arguments[0]);
            case "addShutdownListener" -> {
                stock.apply(channel -> channel.addShutdownListener((ShutdownListener) arguments[0]));
                yield null;
            }
            case "close", "abort" -> close(method, arguments);
            case "isOpen" -> !closed && stock.isOpen();
            case "getCloseReason" -> closeReason();
            case "getConnection" -> connection;
            case "equals" -> proxy == arguments[0];
            case "hashCode" -> System.identityHashCode(proxy);
            case "toString" -> Objects.toString(stock.ifOpened(), "A channel not yet opened on " + connection);
            default -> forward(method, arguments);
        };
    }

    private @Nullable Object publish(Method method, @Nullable Object[] arguments) throws Throwable {
        PublishCall call = new PublishCall(arguments);
        boolean global;
        try {
            global = resource.isInGlobalTransaction();
            if (global) {
                prepare(call);
            } else {
                resource.awaitEarlierMessages(call);
            }
        } catch (IOException | RuntimeException e) {
            call.releaseBody(e);
            // The caller may have noted this sequence number as outstanding.
            confirms.answerLocally(false);
            throw e;
        }
        if (global) {
            call.releaseBody(null);
            confirms.answerLocally(true);
            return null;
        }
        Channel channel = opened(method);
        confirms.beforePlainPublish(channel);
        try {
            return LazyChannel.forward(channel, method, arguments);
        } finally {
            confirms.afterPlainPublish();
            transaction.addBrokerWork();
        }
    }

    private void prepare(PublishCall call) throws IOException {
        try {
            requireNotClosed();
        } catch (AlreadyClosedException e) {
            resource.failSend(e);
            throw e;
        }
        transaction.add(resource.prepare(call));
    }

    private ConfirmListener addConfirmListener(@Nullable Object[] arguments) {
        ConfirmListener listener = arguments.length == 1
                ? (ConfirmListener) Objects.requireNonNull(arguments[0])
                : PublisherConfirms.listenerOf((ConfirmCallback) Objects.requireNonNull(arguments[0]), (ConfirmCallback)
                        Objects.requireNonNull(arguments[1]));
        confirms.listeners().add(listener);
        return listener;
    }

    private ReturnListener addReturnListener(@Nullable Object given) throws IOException {
        ReturnListener listener = given instanceof ReturnListener asGiven
                ? asGiven
                : (code, text, exchange, routingKey, properties, body) -> ((ReturnCallback)
                                Objects.requireNonNull(given))
                        .handle(new Return(code, text, exchange, routingKey, properties, body));
        stock.apply(channel -> channel.addReturnListener(listener));
        return listener;
    }

    private @Nullable Object close(Method method, @Nullable Object[] arguments) throws Throwable {
        closed = true;
        transaction.withdrawPrepared();
        Channel channel = stock.ifOpened();
        return channel == null ? null : LazyChannel.forward(channel, method, arguments);
    }

    private @Nullable ShutdownSignalException closeReason() {
        Channel channel = stock.ifOpened();
        if (channel != null) {
            return channel.getCloseReason();
        }
        return closed ? closedByApplication() : connection.getCloseReason();
    }

    private ShutdownSignalException closedByApplication() {
        AMQP.Channel.Close close = new AMQP.Channel.Close.Builder()
                .replyCode(AMQP.REPLY_SUCCESS)
                .replyText("OK")
                .build();
        return new ShutdownSignalException(false, true, close, this);
    }

    private void requireNotClosed() {
        if (closed) {
            throw new AlreadyClosedException(Objects.requireNonNullElseGet(closeReason(), this::closedByApplication));
        }
    }

    private @Nullable Object forward(Method method, @Nullable Object[] arguments) throws Throwable {
        return LazyChannel.forward(opened(method), method, arguments);
    }

    private Channel opened(Method needing) throws IOException {
        Channel channel = stock.ifOpened();
        if (channel != null) {
            return channel;
        }
        requireNotClosed();
        try {
            return stock.get();
        } catch (IOException e) {
            if (List.of(needing.getExceptionTypes()).contains(IOException.class)) {
                throw e;
            }
            throw new UncheckedIOException(e);
        }
    }
}
