package dev.tenon.mq.rabbitmq.internal;

import com.google.protobuf.ByteString;
import com.rabbitmq.client.Connection;
import com.rabbitmq.client.ConnectionFactory;
import dev.tenon.client.Tenon;
import dev.tenon.client.internal.Client;
import dev.tenon.client.internal.Participant;
import dev.tenon.client.internal.PhaseOneOperation;
import dev.tenon.mq.internal.AtLeastOnceConfirmer;
import dev.tenon.mq.internal.EarlierMessagePendingException;
import dev.tenon.mq.internal.MessageResource;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** One virtual host as a Tenon resource. It connects only when it has to. Thread-safe. */
public final class RabbitMqResource implements AutoCloseable {
    /** The client has no timeout for a publish to take this from. */
    private static final Duration PLAIN_PUBLISH_WAIT = Duration.ofSeconds(10);

    private final Client client;
    private final PublishRules rules;
    private final DestinationCheck destinations;
    private final RabbitMqPublisher publisher;
    private final MessageResource messages;
    private final AtomicBoolean closed = new AtomicBoolean();

    /** @param awaitsReply recognises the methods of a framework that publish a request and wait for its reply */
    public RabbitMqResource(
            Tenon tenon,
            String name,
            ConnectionFactory factory,
            RabbitMqConnector connector,
            Predicate<StackWalker.StackFrame> awaitsReply) {
        client = Client.of(tenon);
        rules = new PublishRules(factory, awaitsReply);
        // Two connections, because RabbitMQ answers nothing on one that has published during an alarm.
        destinations =
                new DestinationCheck(name, new ReopeningConnection("tenon-" + name + "-check", factory, connector));
        publisher = new RabbitMqPublisher(
                name,
                factory.getVirtualHost(),
                new ReopeningConnection("tenon-" + name + "-publish", factory, connector),
                destinations);
        messages = new MessageResource(client, name, new AtLeastOnceConfirmer<>(name, publisher));
    }

    /** The connection, with channels that follow the global transaction. */
    public Connection wrap(Connection stock) {
        return TransactionalConnection.of(this, stock, () -> {});
    }

    /** As {@link #wrap}, and closing the connection closes this resource. */
    public Connection wrapAndCloseWith(Connection stock) {
        return TransactionalConnection.of(this, stock, this::close);
    }

    public static boolean isWrapped(@Nullable Connection connection) {
        return TransactionalConnection.isProxy(connection);
    }

    /** Does not wait. If the answer is no, it looks again in the background. */
    public boolean isBrokerInReach() {
        return destinations.isBrokerInReach();
    }

    public boolean isInGlobalTransaction() {
        return client.current() != null;
    }

    /** Rolls back the current global transaction, for a publish that fails before it is prepared. */
    void failSend(RuntimeException failure) {
        Participant participant = client.current();
        if (participant != null) {
            participant.markRollbackOnly("a send failed: " + failure.getMessage(), failure);
        }
    }

    /** Checks the message and adds it to the current global transaction, which rolls back if this throws. */
    PhaseOneOperation prepare(PublishCall call) throws IOException {
        Participant participant = client.current();
        if (participant == null || closed.get()) {
            IllegalStateException failure = new IllegalStateException("Its RabbitMQ connection is closed.");
            failSend(failure);
            throw failure;
        }
        try (PhaseOneOperation send = messages.openSend(participant)) {
            try {
                rules.check(call);
                StoredRabbitMessage message = StoredRabbitMessage.of(call);
                PublishRules.checkHeaderSize(message, destinations.require(message.route()));
                messages.prepare(send, message.toPayload(), message.route().lane());
                send.succeed();
                return send;
            } catch (IOException | RuntimeException e) {
                send.fail(e);
                throw e;
            }
        }
    }

    /** Keeps a plain publish from overtaking a committed message. */
    void awaitEarlierMessages(PublishCall call) throws IOException {
        if (!messages.mayHaveUnconfirmedMessages()) {
            return;
        }
        try {
            messages.awaitConfirmed(call.route().lane(), ByteString.EMPTY, PLAIN_PUBLISH_WAIT);
        } catch (EarlierMessagePendingException e) {
            throw new IOException(e.getMessage(), e);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new InterruptedIOException("Not published: interrupted while waiting for an earlier message.");
        }
    }

    /** First delivers what is due, for a few seconds at most. */
    @Override
    public void close() {
        if (closed.compareAndSet(false, true)) {
            messages.close();
            publisher.close();
            destinations.close();
        }
    }
}
