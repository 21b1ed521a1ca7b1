package dev.tenon.mq.rocketmqgrpc;

import static dev.tenon.mq.rocketmqgrpc.GrpcClientInternals.kindOf;

import dev.tenon.client.internal.PhaseTwoWork;
import dev.tenon.mq.internal.MessagePublisher;
import dev.tenon.mq.internal.MessageRefusedException;
import dev.tenon.mq.internal.PartlyPublishedException;
import dev.tenon.mq.rocketmqgrpc.GrpcClientInternals.FailureKind;
import dev.tenon.mq.rocketmqgrpc.GrpcClientInternals.TopicRoute;
import dev.tenon.proto.internal.RocketMqGrpcBranch;
import dev.tenon.proto.internal.Wire;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;

/**
 * Publishes through the proxy. That ignores message groups in a batch, so each message is a request of its own: many at
 * once, and one at a time in each group.
 */
record GrpcPublisher(GrpcClientInternals client, GrpcTopics topics)
        implements MessagePublisher<GrpcPublisher.Outgoing> {
    private static final int MAX_IN_FLIGHT = 128;

    /** @param lane the one that it was prepared in, also after a redirect */
    record Outgoing(RocketMqGrpcBranch message, String lane) {}

    /** A request for the first of a lane's remaining positions. */
    private record InFlight(Deque<Integer> lane, Future<?> answer) {}

    @Override
    public String identity() {
        return client.namespace().isEmpty() ? "rocketmq-grpc" : "rocketmq-grpc:" + client.namespace();
    }

    @Override
    public Outgoing read(PhaseTwoWork.Item item) throws IOException {
        return new Outgoing(GrpcPayloads.parse(item.payload()), item.lane());
    }

    @Override
    public Outgoing redirect(Outgoing stored, String target) throws Exception {
        TopicRoute route;
        try {
            route = topics.route(target);
        } catch (Exception e) {
            if (kindOf(e) == FailureKind.NO_ROUTE || kindOf(e) == FailureKind.INVALID) {
                throw new MessageRefusedException("Cannot redirect it to topic " + target + ": " + e.getMessage());
            }
            throw e;
        }
        String type = GrpcPayloads.type(stored.message());
        if (!topics.takes(route, type)) {
            throw new MessageRefusedException(GrpcTopics.mismatch(target, route, type));
        }
        RocketMqGrpcBranch.Builder moved = stored.message().toBuilder().setTopic(target);
        return new Outgoing(moved.clearBrokers().addAllBrokers(route.brokers()).build(), stored.lane());
    }

    @Override
    public Wire.Parking.Builder describe(Outgoing outgoing) {
        RocketMqGrpcBranch stored = outgoing.message();
        Wire.Parking.Builder parking = Wire.Parking.newBuilder()
                .setBody(stored.getBody())
                .putDetails("topic", stored.getTopic())
                .putDetails("message id", stored.getMessageId());
        if (!stored.getTag().isEmpty()) {
            parking.putDetails("tag", stored.getTag());
        }
        if (stored.getKeysCount() > 0) {
            parking.putDetails("keys", String.join(" ", stored.getKeysList()));
        }
        if (stored.hasMessageGroup()) {
            parking.putDetails("message group", stored.getMessageGroup());
        }
        if (stored.hasDeliveryTimestamp()) {
            parking.putDetails("delivery timestamp", Long.toString(stored.getDeliveryTimestamp()));
        }
        stored.getPropertiesMap().forEach((name, value) -> parking.putDetails("property " + name, value));
        return parking;
    }

    @Override
    public String destination(Outgoing outgoing) {
        return "topic " + outgoing.message().getTopic();
    }

    @Override
    public int publish(List<Outgoing> messages) throws InterruptedException, PartlyPublishedException {
        Map<Integer, Exception> failures = sendAll(messages);
        if (failures.isEmpty()) {
            return messages.size();
        }
        String topic = messages.get(0).message().getTopic();
        List<String> brokers = messages.stream()
                .flatMap(outgoing -> outgoing.message().getBrokersList().stream())
                .distinct()
                .toList();
        boolean deleted = failures.values().stream().anyMatch(failure -> kindOf(failure) == FailureKind.NO_ROUTE)
                && topics.isDeleted(topic, brokers);
        if (deleted) {
            topics.forget(topic);
        }
        failures.replaceAll((position, failure) -> switch (kindOf(failure)) {
            case NO_ROUTE ->
                deleted
                        ? new MessageRefusedException("Topic " + topic + " no longer exists.")
                        : GrpcTopics.noRouteYet(topic, failure);
            case INVALID -> new MessageRefusedException(String.valueOf(failure.getMessage()));
            case DENIED, UNAVAILABLE -> failure;
        });
        throw new PartlyPublishedException(failures);
    }

    /** Returns the failures by position. Each ends its lane. */
    private Map<Integer, Exception> sendAll(List<Outgoing> messages) throws InterruptedException {
        Deque<Deque<Integer>> ready = positionsByLane(messages);
        Map<Integer, Exception> failures = new HashMap<>();
        TopicRoute route;
        try {
            route = topics.route(messages.get(0).message().getTopic());
        } catch (InterruptedException e) {
            throw e;
        } catch (Exception e) {
            ready.forEach(lane -> failures.put(lane.element(), e));
            return failures;
        }
        Deque<InFlight> inFlight = new ArrayDeque<>();
        while (!ready.isEmpty() || !inFlight.isEmpty()) {
            while (!ready.isEmpty() && inFlight.size() < MAX_IN_FLIGHT) {
                Deque<Integer> lane = ready.remove();
                inFlight.add(new InFlight(
                        lane, send(route, messages.get(lane.element()).message())));
            }
            InFlight oldest = inFlight.remove();
            int position = oldest.lane().remove();
            try {
                client.await(oldest.answer());
                if (!oldest.lane().isEmpty()) {
                    ready.add(oldest.lane());
                }
            } catch (InterruptedException e) {
                throw e;
            } catch (Exception e) {
                failures.put(position, e);
            }
        }
        return failures;
    }

    private Future<?> send(TopicRoute route, RocketMqGrpcBranch message) {
        try {
            return client.send(route, GrpcPayloads.restore(message), message.getMessageId());
        } catch (IOException | IllegalArgumentException rejected) {
            return CompletableFuture.failedFuture(new MessageRefusedException(String.valueOf(rejected.getMessage())));
        } catch (Exception e) {
            return CompletableFuture.failedFuture(e);
        }
    }

    /** A message in no lane is one by itself. */
    private static Deque<Deque<Integer>> positionsByLane(List<Outgoing> messages) {
        Map<Object, Deque<Integer>> lanes = new LinkedHashMap<>();
        for (int position = 0; position < messages.size(); position++) {
            String lane = messages.get(position).lane();
            lanes.computeIfAbsent(lane.isEmpty() ? position : lane, unused -> new ArrayDeque<>())
                    .add(position);
        }
        return new ArrayDeque<>(lanes.values());
    }
}
