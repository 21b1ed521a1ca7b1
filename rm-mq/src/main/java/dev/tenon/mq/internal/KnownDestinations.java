package dev.tenon.mq.internal;

import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * A cache of each topic's or exchange's description, which serves stale entries while the broker is out of reach. So
 * most sends need no round trip, and a send to a destination that was valid is prepared even in an outage. Thread-safe.
 */
public final class KnownDestinations<K, V> implements AutoCloseable {
    /** An answer is used for so long before the broker is asked again. */
    public static final Duration LIFETIME = Duration.ofSeconds(3);

    /** How long sends wait for a new answer before they make do with the old one. */
    private static final long REFRESH_WAIT_NANOS = TimeUnit.SECONDS.toNanos(1);

    private static final int MAX_DESTINATIONS = 10_000;

    /** Asks the broker, within a bounded time. It throws if the destination is not valid or there is no answer. */
    public interface Lookup<K, V> {
        V describe(K destination) throws Exception;
    }

    private final class CachedAnswer {
        final V description;
        long askAgainAtNanos = System.nanoTime() + LIFETIME.toNanos();
        long waitUntilNanos;
        boolean outOfReach;

        @Nullable
        CompletableFuture<V> refresh;

        CachedAnswer(V description) {
            this.description = description;
        }

        synchronized void keepThroughOutage() {
            outOfReach = true;
            askAgainAtNanos = System.nanoTime() + REFRESH_WAIT_NANOS;
            refresh = null;
        }
    }

    private final Lookup<K, V> lookup;
    private final Predicate<Exception> isOutage;
    private final ExecutorService refreshers;
    private final Map<K, CachedAnswer> known = LruMap.withMaxSize(MAX_DESTINATIONS);

    /** @param isOutage whether a failed lookup says nothing about the destination, as when the broker is down */
    public KnownDestinations(String resource, Lookup<K, V> lookup, Predicate<Exception> isOutage) {
        this.lookup = lookup;
        this.isOutage = isOutage;
        refreshers = DaemonPool.named("tenon-" + resource + "-lookup");
    }

    /** Throws what the lookup threw, unless that was an outage and the destination was valid before. */
    public V get(K destination) throws Exception {
        CachedAnswer last = known.get(destination);
        if (last == null) {
            return reload(destination);
        }
        CompletableFuture<V> refresh;
        long waitNanos;
        synchronized (last) {
            if (last.refresh == null && System.nanoTime() - last.askAgainAtNanos >= 0) {
                last.waitUntilNanos = System.nanoTime() + (last.outOfReach ? 0 : REFRESH_WAIT_NANOS);
                last.refresh = startRefresh(destination, last);
            }
            refresh = last.refresh;
            waitNanos = last.waitUntilNanos - System.nanoTime();
        }
        try {
            return refresh == null ? last.description : refresh.get(waitNanos, TimeUnit.NANOSECONDS);
        } catch (TimeoutException slow) {
            return last.description;
        } catch (ExecutionException e) {
            throw e.getCause() instanceof Exception refusal ? refusal : e;
        }
    }

    /** Asks the broker now, on this thread, as when a message does not fit the description that is known. */
    public V reload(K destination) throws Exception {
        try {
            V description = lookup.describe(destination);
            known.put(destination, new CachedAnswer(description));
            return description;
        } catch (Exception e) {
            if (!(e instanceof InterruptedException) && !isOutage.test(e)) {
                known.remove(destination);
            }
            throw e;
        }
    }

    /** For a destination that has refused a committed message. The next send to it asks the broker. */
    public void forget(K destination) {
        known.remove(destination);
    }

    @Override
    public void close() {
        refreshers.shutdown();
    }

    private @Nullable CompletableFuture<V> startRefresh(K destination, CachedAnswer last) {
        CompletableFuture<V> refresh = new CompletableFuture<>();
        try {
            refreshers.execute(() -> {
                try {
                    refresh.complete(reload(destination));
                } catch (Exception e) {
                    if (isOutage.test(e)) {
                        last.keepThroughOutage();
                        refresh.complete(last.description);
                    } else {
                        refresh.completeExceptionally(e);
                    }
                }
            });
            return refresh;
        } catch (RejectedExecutionException closed) {
            return null;
        }
    }
}
