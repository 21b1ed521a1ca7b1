package dev.tenon.mq.rocketmqgrpc;

import static dev.tenon.mq.rocketmqgrpc.GrpcClientInternals.kindOf;

import dev.tenon.mq.internal.KnownDestinations;
import dev.tenon.mq.rocketmqgrpc.GrpcClientInternals.FailureKind;
import dev.tenon.mq.rocketmqgrpc.GrpcClientInternals.TopicRoute;
import java.util.Collection;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import org.apache.rocketmq.client.apis.ClientException;

/**
 * What the proxy says of topics. It has one answer for a deleted topic and for one whose brokers are down, so this class
 * asks about the brokers too. Like the client, it keeps an entry for each topic that has existed. Thread-safe.
 */
final class GrpcTopics implements AutoCloseable {
    /** The proxy repeats an answer for 20 s, so it can miss a topic for so long after its brokers are back. */
    private static final long DELETED_AFTER_NANOS = TimeUnit.SECONDS.toNanos(30);

    /** An unbroken time in which a topic had no route although its brokers were up. */
    private record Absence(long sinceNanos, long lastSeenNanos) {}

    private final GrpcClientInternals client;
    private final KnownDestinations<String, TopicRoute> known;
    private final Map<String, TopicRoute> lastRoutes = new ConcurrentHashMap<>();
    private final Map<String, Absence> absences = new ConcurrentHashMap<>();

    GrpcTopics(String resource, GrpcClientInternals client) {
        this.client = client;
        known = new KnownDestinations<>(resource, this::lookUp, GrpcTopics::isOutage);
    }

    /** During an outage, the last route that the topic had. */
    TopicRoute route(String topic) throws Exception {
        return known.get(topic);
    }

    /** @throws IllegalArgumentException as the client's own send does, if the topic takes no message of that type */
    TopicRoute routeFor(String topic, String type) throws Exception {
        TopicRoute route = known.get(topic);
        if (!takes(route, type)) {
            route = known.reload(topic);
            if (!takes(route, type)) {
                throw new IllegalArgumentException(mismatch(topic, route, type));
            }
        }
        return route;
    }

    boolean takes(TopicRoute route, String type) {
        return !client.checksTypes() || route.types().contains(type);
    }

    static String mismatch(String topic, TopicRoute route, String type) {
        return "Topic " + topic + " takes messages of type " + String.join(" or ", route.types())
                + ", but this one has type " + type + ".";
    }

    /** For a topic that the proxy has just had no route to. */
    boolean isDeleted(String topic, Collection<String> brokers) throws InterruptedException {
        for (String broker : brokers) {
            if (!client.isBrokerUp(broker)) {
                absences.remove(topic);
                return false;
            }
        }
        long now = System.nanoTime();
        Absence absence = absences.merge(
                topic,
                new Absence(now, now),
                (earlier, fresh) -> now - earlier.lastSeenNanos() > DELETED_AFTER_NANOS
                        ? fresh
                        : new Absence(earlier.sinceNanos(), now));
        return now - absence.sinceNanos() > DELETED_AFTER_NANOS;
    }

    static ClientException noRouteYet(String topic, Exception cause) {
        return new ClientException(
                "The proxy has no route to topic " + topic + ". Its brokers are down, or it was deleted.", cause);
    }

    /** The next send to it asks the proxy. */
    void forget(String topic) {
        known.forget(topic);
    }

    @Override
    public void close() {
        known.close();
    }

    private TopicRoute lookUp(String topic) throws Exception {
        try {
            TopicRoute route = client.fetchRoute(topic);
            lastRoutes.put(topic, route);
            absences.remove(topic);
            return route;
        } catch (InterruptedException e) {
            throw e;
        } catch (Exception e) {
            TopicRoute seenHere = lastRoutes.get(topic);
            TopicRoute last = seenHere == null ? client.cachedRoute(topic) : seenHere;
            if (last == null) {
                throw e;
            }
            Exception failure =
                    kindOf(e) == FailureKind.NO_ROUTE && !isDeleted(topic, last.brokers()) ? noRouteYet(topic, e) : e;
            lastRoutes.putIfAbsent(topic, last);
            // A topic that only the stock producer has used was valid too.
            if (seenHere == null && isOutage(failure)) {
                return last;
            }
            throw failure;
        }
    }

    private static boolean isOutage(Exception failure) {
        return kindOf(failure) == FailureKind.UNAVAILABLE;
    }
}
