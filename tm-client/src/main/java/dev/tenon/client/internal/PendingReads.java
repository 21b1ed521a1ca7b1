package dev.tenon.client.internal;

import dev.tenon.proto.internal.Wire;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * A participant's reads that the coordinator has not validated yet. They travel with its next request. If none comes
 * soon they go in the background, because the coordinator must assume that a read saw every write that it has by then.
 */
final class PendingReads implements ReadSink {
    private static final long MAX_AGE_NANOS = TimeUnit.MILLISECONDS.toNanos(100);
    private static final long MAX_PAUSE_SECONDS = 2;

    private final TransactionRequests requests;
    private final Set<PendingReads> waiting;

    private final ReadSet unsent = new ReadSet();
    private long oldestNanos;
    private List<Wire.Read> sent = List.of();
    private @Nullable CompletableFuture<Wire.Response> answer;
    private boolean ended;

    /** @param waiting has this while there are unsent reads, so that someone calls {@link #sendIfOld} */
    PendingReads(TransactionRequests requests, Set<PendingReads> waiting) {
        this.requests = requests;
        this.waiting = waiting;
    }

    @Override
    public void add(Wire.Read read) {
        CompletableFuture<?> lagging = keepAndSendIfMany(read);
        if (lagging != null) {
            // A pause lets the coordinator catch up. Otherwise the reads would be widened, and meet more writes.
            lagging.handle((response, failure) -> true)
                    .completeOnTimeout(false, MAX_PAUSE_SECONDS, TimeUnit.SECONDS)
                    .join();
        }
    }

    /** Has a blocking request carry the unsent reads. They are kept for a later one if it fails unvalidated. */
    <T> T sendWith(Function<List<Wire.Read>, T> request) {
        List<Wire.Read> reads = take();
        try {
            return request.apply(reads);
        } catch (LockConflictException validated) {
            throw validated;
        } catch (RuntimeException e) {
            giveBack(reads);
            throw e;
        }
    }

    synchronized void sendIfOld() {
        if (System.nanoTime() - oldestNanos >= MAX_AGE_NANOS) {
            sendInBackground();
        }
    }

    /** One such request is under way at a time. */
    synchronized void sendInBackground() {
        if (!unsent.isEmpty() && settleSent()) {
            sent = take();
            answer = requests.validateInBackground(sent);
        }
    }

    /** All that are not known to be validated, for the participant's last request. Later reads are dropped. */
    synchronized List<Wire.Read> end() {
        settleSent();
        giveBack(sent);
        sent = List.of();
        ended = true;
        return take();
    }

    /** Takes back what {@link #end} returned, because the request that carried it was not the last after all. */
    synchronized void reopen(List<Wire.Read> reads) {
        ended = false;
        giveBack(reads);
    }

    /** Returns the request that is under way, if this read makes too many wait behind it. */
    private synchronized @Nullable CompletableFuture<?> keepAndSendIfMany(Wire.Read read) {
        boolean hadRoom = !unsent.isHalfFull();
        keep(read);
        if (unsent.fillsRequest()) {
            sendInBackground();
        }
        return hadRoom && unsent.isHalfFull() ? answer : null;
    }

    /** Returns false while the last background request is unanswered. */
    private boolean settleSent() {
        if (answer != null && answer.isDone()) {
            if (answer.isCompletedExceptionally() || answer.join().hasFailure()) {
                giveBack(sent);
            }
            sent = List.of();
            answer = null;
        }
        return answer == null;
    }

    private synchronized List<Wire.Read> take() {
        waiting.remove(this);
        return unsent.take();
    }

    private synchronized void giveBack(List<Wire.Read> reads) {
        reads.forEach(this::keep);
    }

    private void keep(Wire.Read read) {
        if (ended) {
            return;
        }
        if (unsent.isEmpty()) {
            oldestNanos = System.nanoTime();
            waiting.add(this);
        }
        unsent.add(read);
    }
}
