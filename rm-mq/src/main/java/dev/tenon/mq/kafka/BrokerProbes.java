package dev.tenon.mq.kafka;

import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;

/**
 * Finds brokers that are dead or frozen while the cluster still lists them. One that has not answered counts as silent
 * until it does, so only the first batch waits long for it. Not thread-safe.
 */
final class BrokerProbes {
    private static final long FIRST_WAIT_NANOS = TimeUnit.SECONDS.toNanos(4);
    private static final long LATER_WAIT_NANOS = TimeUnit.MILLISECONDS.toNanos(200);

    /** Longer than the coordinator's back-off, so it runs out only when nothing here waits for the broker. */
    private static final long FORGET_AFTER_NANOS = TimeUnit.SECONDS.toNanos(15);

    private record Probe(CompletableFuture<Boolean> answered, long startedAtNanos, long waitNanos) {
        boolean awaitAnswer() {
            long left = startedAtNanos + waitNanos - System.nanoTime();
            return KafkaFailures.await(
                    answered.thenApply(same -> same).completeOnTimeout(false, left, TimeUnit.NANOSECONDS));
        }
    }

    private final Map<String, Probe> unanswered = new HashMap<>();

    /** @param questions by the name of the broker that they ask; each yields whether it got any answer */
    Set<String> silentAmong(Map<String, Supplier<CompletableFuture<Boolean>>> questions) {
        long now = System.nanoTime();
        unanswered
                .values()
                .removeIf(probe -> probe.answered().getNow(false) || now - probe.startedAtNanos() > FORGET_AFTER_NANOS);
        questions.forEach((name, question) -> {
            Probe last = unanswered.get(name);
            if (last == null || last.answered().isDone()) {
                unanswered.put(
                        name, new Probe(question.get(), now, last == null ? FIRST_WAIT_NANOS : LATER_WAIT_NANOS));
            }
        });
        unanswered
                .entrySet()
                .removeIf(probe -> questions.containsKey(probe.getKey())
                        && probe.getValue().awaitAnswer());
        Set<String> silent = new HashSet<>(questions.keySet());
        silent.retainAll(unanswered.keySet());
        return silent;
    }
}
