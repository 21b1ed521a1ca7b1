package dev.tenon.mq.internal;

import dev.tenon.client.internal.PhaseTwoWork;
import dev.tenon.proto.internal.Wire;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Confirms messages at least once: in batches, the destinations side by side and each in order. A destination that
 * has failed is skipped in first tries and left to the retries, so that it holds up no other.
 */
public final class AtLeastOnceConfirmer<M> implements MessageConfirmer {
    private static final Logger LOG = LoggerFactory.getLogger(AtLeastOnceConfirmer.class);

    /** Longer than the coordinator's back-off, so it runs out only once the retries succeed on another instance. */
    private static final long STUCK_FOR_NANOS = TimeUnit.SECONDS.toNanos(30);

    private record Failure(String reason, long atNanos) {}

    private record Committed<M>(PhaseTwoWork.Item item, M stored, M outgoing) {}

    private final String resource;
    private final MessagePublisher<M> publisher;
    private final Map<String, Failure> stuckDestinations = new ConcurrentHashMap<>();

    /** Apart from {@link #retries}, so that those which wait for a silent broker cannot take every thread. */
    private final ExecutorService firstTries;

    private final ExecutorService retries;

    public AtLeastOnceConfirmer(String resource, MessagePublisher<M> publisher) {
        this.resource = resource;
        this.publisher = publisher;
        firstTries = DaemonPool.named("tenon-" + resource + "-confirm");
        retries = DaemonPool.named("tenon-" + resource + "-retry");
    }

    @Override
    public String identity() throws Exception {
        return publisher.identity();
    }

    @Override
    public boolean isSequenced() {
        return false;
    }

    @Override
    public void confirm(PhaseTwoWork work) throws InterruptedException, ExecutionException {
        stuckDestinations.values().removeIf(failure -> System.nanoTime() - failure.atNanos() > STUCK_FOR_NANOS);
        List<Runnable> jobs = new ArrayList<>();
        byDestination(work).forEach((destination, messages) -> {
            Failure known = work.isRetry() ? null : stuckDestinations.get(destination);
            if (known == null) {
                jobs.add(() -> publish(destination, messages));
            } else {
                delay(messages, new HashSet<>(), known.reason());
            }
        });
        if (jobs.isEmpty()) {
            return;
        }
        List<Future<?>> others = new ArrayList<>();
        for (Runnable job : jobs.subList(1, jobs.size())) {
            others.add((work.isRetry() ? retries : firstTries).submit(job));
        }
        jobs.get(0).run();
        for (Future<?> other : others) {
            other.get();
        }
    }

    @Override
    public void cancel(PhaseTwoWork.Item item) throws Exception {
        publisher.cancel(publisher.read(item));
    }

    @Override
    public void close() {
        firstTries.shutdown();
        retries.shutdown();
    }

    /** Also marks the items that are not to be published. */
    private Map<String, List<Committed<M>>> byDestination(PhaseTwoWork work) {
        Map<String, List<Committed<M>>> groups = new LinkedHashMap<>();
        Set<String> heldLanes = new HashSet<>();
        for (PhaseTwoWork.Item item : work.items()) {
            if (heldLanes.contains(item.lane())) {
                continue;
            }
            Optional<Committed<M>> message = read(item);
            message.ifPresent(found -> groups.computeIfAbsent(
                            publisher.destination(found.outgoing()), unused -> new ArrayList<>())
                    .add(found));
            // A redirected message has another destination, so the rest of its lane could overtake it.
            boolean redirected = item.resolution().getAction() == Wire.Resolution.Action.REDIRECT;
            if (message.isEmpty() ? !item.isDone() : redirected) {
                holdLane(item, heldLanes);
            }
        }
        return groups;
    }

    private Optional<Committed<M>> read(PhaseTwoWork.Item item) {
        try {
            M stored = publisher.read(item);
            try {
                Optional<M> outgoing = publisher.applyResolution(item, stored);
                if (outgoing.isEmpty()) {
                    item.done();
                }
                return outgoing.map(message -> new Committed<>(item, stored, message));
            } catch (MessageRefusedException refusal) {
                park(item, stored, refusal);
            }
        } catch (Exception e) {
            keepInterrupt(e);
            item.delay("Cannot get the message ready: " + e);
        }
        return Optional.empty();
    }

    private void publish(String destination, List<Committed<M>> messages) {
        List<M> outgoing = messages.stream().map(Committed::outgoing).toList();
        Set<String> heldLanes = new HashSet<>();
        // The broker's refusal of a batch does not say which message it objects to.
        boolean singly = false;
        int next = 0;
        while (next < messages.size()) {
            Committed<M> first = messages.get(next);
            if (heldLanes.contains(first.item().lane())) {
                next++;
                continue;
            }
            int end = singly ? next + 1 : messages.size();
            try {
                int acknowledged = publisher.publish(outgoing.subList(next, end));
                if (acknowledged < 1 || acknowledged > end - next) {
                    throw new IllegalStateException(acknowledged + " of " + (end - next) + " were acknowledged.");
                }
                messages.subList(next, next + acknowledged)
                        .forEach(message -> message.item().done());
                next += acknowledged;
                stuckDestinations.remove(destination);
            } catch (MessageRefusedException refusal) {
                if (end - next == 1) {
                    park(first.item(), first.stored(), refusal);
                    holdLane(first.item(), heldLanes);
                    next++;
                }
                singly = true;
            } catch (PartlyPublishedException outcomes) {
                markEach(destination, messages.subList(next, end), heldLanes, outcomes);
                next = end;
            } catch (Exception e) {
                keepInterrupt(e);
                delay(messages.subList(next, messages.size()), heldLanes, noteStuck(destination, e));
                return;
            }
        }
    }

    /** The destination counts as stuck only if it took nothing. */
    private void markEach(
            String destination, List<Committed<M>> messages, Set<String> heldLanes, PartlyPublishedException outcomes) {
        Exception lastDelay = null;
        for (int i = 0; i < messages.size(); i++) {
            PhaseTwoWork.Item item = messages.get(i).item();
            if (heldLanes.contains(item.lane())) {
                continue;
            }
            Exception failure = outcomes.failureAt(i);
            if (failure == null) {
                item.done();
                continue;
            }
            if (failure instanceof MessageRefusedException refusal) {
                park(item, messages.get(i).stored(), refusal);
            } else {
                item.delay(cannotPublish(item.lane().isEmpty() ? destination : item.lane(), failure));
                lastDelay = failure;
            }
            holdLane(item, heldLanes);
        }
        if (messages.stream().anyMatch(message -> message.item().isDone())) {
            stuckDestinations.remove(destination);
        } else if (lastDelay != null) {
            noteStuck(destination, lastDelay);
        }
    }

    private static String cannotPublish(String place, Exception cause) {
        return "Cannot publish to " + place + ": " + (cause.getMessage() == null ? cause : cause.getMessage());
    }

    private String noteStuck(String destination, Exception cause) {
        String reason = cannotPublish(destination, cause);
        if (stuckDestinations.put(destination, new Failure(reason, System.nanoTime())) == null) {
            LOG.warn("Resource '{}' will try again. {}", resource, reason.replaceAll("\\p{Cntrl}", " "));
        }
        return reason;
    }

    /** Marks only the first message of each lane; the rest wait behind it. */
    private void delay(List<Committed<M>> messages, Set<String> heldLanes, String reason) {
        for (Committed<M> message : messages) {
            if (!heldLanes.contains(message.item().lane())) {
                message.item().delay(reason);
                holdLane(message.item(), heldLanes);
            }
        }
    }

    private void park(PhaseTwoWork.Item item, M stored, MessageRefusedException refusal) {
        item.park(publisher.parking(item, stored, String.valueOf(refusal.getMessage())));
    }

    private static void holdLane(PhaseTwoWork.Item item, Set<String> heldLanes) {
        if (!item.lane().isEmpty()) {
            heldLanes.add(item.lane());
        }
    }

    private static void keepInterrupt(Exception failure) {
        if (failure instanceof InterruptedException) {
            Thread.currentThread().interrupt();
        }
    }
}
