package dev.tenon.mq.rabbitmq.internal;

import com.rabbitmq.client.AMQP.BasicProperties;
import com.rabbitmq.client.Connection;
import dev.tenon.client.internal.PhaseTwoWork;
import dev.tenon.mq.internal.DaemonPool;
import dev.tenon.mq.internal.MessagePublisher;
import dev.tenon.mq.internal.MessageRefusedException;
import dev.tenon.proto.internal.Formats;
import dev.tenon.proto.internal.RawXid;
import dev.tenon.proto.internal.Wire;
import java.io.IOException;
import java.util.Deque;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;

/**
 * Phase two. A lane has one message in flight, because RabbitMQ may reject or return a message and accept the one
 * right behind it. Lanes go side by side, each on a channel of its own.
 */
final class RabbitMqPublisher implements MessagePublisher<RabbitMqPublisher.Committed>, AutoCloseable {
    /** After so long, a lane stops holding up its batch. Its next try waits for the same confirm. */
    private static final long CONFIRM_WAIT_SECONDS = 3;

    /** After so long, a confirm counts as lost, and the message is published again. */
    private static final long GIVE_UP_NANOS = TimeUnit.SECONDS.toNanos(30);

    /** Each holds a channel, and RabbitMQ allows a connection 2,047 by default. */
    private static final int MAX_OVERDUE = 500;

    private static final int MAX_SHOWN_HEADERS = 50;

    /** Unlike the message id, which the sender may choose, it is unique. */
    record PublishKey(RawXid xid, long branchId, PublishRoute route) {}

    record Committed(PublishKey key, BasicProperties properties, StoredRabbitMessage stored) {}

    private static final class InFlight {
        final CompletableFuture<Boolean> answer = new CompletableFuture<>();
        volatile long sinceNanos = System.nanoTime();
    }

    private final String virtualHost;
    private final ReopeningConnection connection;
    private final DestinationCheck destinations;
    private final Deque<SingleFlightChannel> idle = new ConcurrentLinkedDeque<>();
    private final Map<PublishKey, InFlight> overdue = new ConcurrentHashMap<>();

    /** A write to a broker that does not read blocks without a bound, so the callers never write themselves. */
    private final ExecutorService writers;

    RabbitMqPublisher(
            String resource, String virtualHost, ReopeningConnection connection, DestinationCheck destinations) {
        this.virtualHost = virtualHost;
        this.connection = connection;
        this.destinations = destinations;
        writers = DaemonPool.named("tenon-" + resource + "-write");
    }

    @Override
    public String identity() {
        return "rabbitmq:" + virtualHost;
    }

    @Override
    public Committed read(PhaseTwoWork.Item item) throws IOException {
        StoredRabbitMessage stored = StoredRabbitMessage.fromPayload(item.payload());
        return new Committed(new PublishKey(item.xid(), item.branchId(), stored.route()), stored.properties(), stored);
    }

    @Override
    public Committed redirect(Committed message, String target) throws MessageRefusedException {
        PublishKey key = message.key();
        PublishRoute route = key.route().redirectedTo(target);
        try {
            route.checkLengths();
        } catch (IllegalArgumentException e) {
            throw new MessageRefusedException(String.valueOf(e.getMessage()));
        }
        return new Committed(new PublishKey(key.xid(), key.branchId(), route), message.properties(), message.stored());
    }

    @Override
    public Wire.Parking.Builder describe(Committed message) {
        BasicProperties properties = message.properties();
        Wire.Parking.Builder parking = Wire.Parking.newBuilder()
                .setBody(message.stored().body())
                .putDetails("exchange", message.key().route().exchange())
                .putDetails("routing key", message.key().route().routingKey());
        show(parking, "message id", properties.getMessageId());
        show(parking, "content type", properties.getContentType());
        show(parking, "content encoding", properties.getContentEncoding());
        show(parking, "correlation id", properties.getCorrelationId());
        show(parking, "reply to", properties.getReplyTo());
        show(parking, "type", properties.getType());
        if (properties.getHeaders() != null) {
            properties.getHeaders().entrySet().stream()
                    .limit(MAX_SHOWN_HEADERS)
                    .forEach(header -> show(parking, "header " + header.getKey(), header.getValue()));
        }
        return parking;
    }

    private static void show(Wire.Parking.Builder parking, String name, @Nullable Object value) {
        if (value != null) {
            parking.putDetails(
                    name,
                    Formats.clip(value instanceof byte[] bytes ? HexFormat.of().formatHex(bytes) : value.toString()));
        }
    }

    @Override
    public String destination(Committed message) {
        return message.key().route().lane();
    }

    @Override
    public int publish(List<Committed> messages) throws Exception {
        Committed message = messages.get(0);
        Connection open = connection.get();
        requireUnblocked();
        InFlight flight = resumeOrStart(open, message);
        try {
            flight.answer.get(CONFIRM_WAIT_SECONDS, TimeUnit.SECONDS);
            return 1;
        } catch (TimeoutException e) {
            overdue.put(message.key(), flight);
            requireUnblocked();
            throw new IOException("RabbitMQ has not confirmed the message yet.", e);
        } catch (InterruptedException e) {
            overdue.put(message.key(), flight);
            throw e;
        } catch (ExecutionException e) {
            if (e.getCause() instanceof MessageRefusedException) {
                destinations.forget(message.key().route());
            }
            throw e.getCause() instanceof Exception cause ? cause : e;
        }
    }

    @Override
    public void close() {
        connection.close();
        writers.shutdown();
    }

    private void requireUnblocked() throws IOException {
        String alarm = connection.blockedBy();
        if (alarm != null) {
            // These are not lost: the broker will read them when the alarm ends.
            overdue.values().forEach(flight -> flight.sinceNanos = System.nanoTime());
            throw new IOException("RabbitMQ blocks publishers: " + alarm + ".");
        }
    }

    private InFlight resumeOrStart(Connection open, Committed message) throws IOException {
        InFlight earlier = overdue.remove(message.key());
        // If the earlier try has failed meanwhile, its cause may be gone, so publish afresh.
        if (earlier != null && !giveUpIfLost(earlier) && !earlier.answer.isCompletedExceptionally()) {
            return earlier;
        }
        overdue.values().removeIf(RabbitMqPublisher::giveUpIfLost);
        if (overdue.size() >= MAX_OVERDUE) {
            throw new IOException("RabbitMQ has not confirmed " + MAX_OVERDUE + " earlier messages.");
        }
        InFlight flight = new InFlight();
        writers.execute(() -> write(open, message, flight.answer));
        return flight;
    }

    private static boolean giveUpIfLost(InFlight flight) {
        boolean lost = System.nanoTime() - flight.sinceNanos > GIVE_UP_NANOS;
        if (lost) {
            flight.answer.cancel(false);
        }
        return lost;
    }

    private void write(Connection open, Committed message, CompletableFuture<Boolean> answer) {
        if (answer.isDone()) {
            return;
        }
        Runnable leaveTrace = StoredRabbitMessage.enterTrace(message.properties());
        try {
            SingleFlightChannel channel = takeChannel(open);
            Future<?> unused = answer.whenComplete((safe, failure) -> release(channel, answer.isCancelled()));
            byte[] body = message.stored().body().toByteArray();
            channel.publish(message.key().route(), message.properties(), body, answer);
        } catch (IOException | RuntimeException e) {
            answer.completeExceptionally(e);
        } finally {
            leaveTrace.run();
        }
    }

    private SingleFlightChannel takeChannel(Connection open) throws IOException {
        for (SingleFlightChannel channel = idle.poll(); channel != null; channel = idle.poll()) {
            if (channel.isOpen()) {
                return channel;
            }
        }
        return new SingleFlightChannel(LazyChannel.createOn(open));
    }

    private void release(SingleFlightChannel channel, boolean unanswered) {
        if (!unanswered && channel.isUsable()) {
            idle.push(channel);
        } else if (channel.isOpen()) {
            writers.execute(channel::abort);
        }
    }
}
