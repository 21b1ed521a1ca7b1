package dev.tenon.server.internal.net;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** The notices of undos that one client has yet to acknowledge. Thread-safe. */
final class UndoReceipts {
    /** How long a slow client can hold up the answer to a rollback. Until it catches up, it holds up no other. */
    private static final long WAIT_MILLIS = 250;

    private record Awaited(long history, CompletableFuture<Boolean> receipt) {}

    private final Deque<Awaited> awaited = new ArrayDeque<>();
    private boolean closed;

    synchronized CompletableFuture<?> expect(long history) {
        if (closed || (!awaited.isEmpty() && awaited.element().receipt.isDone())) {
            return CompletableFuture.completedFuture(false);
        }
        CompletableFuture<Boolean> receipt = new CompletableFuture<>();
        awaited.add(new Awaited(history, receipt));
        return receipt.completeOnTimeout(false, WAIT_MILLIS, TimeUnit.MILLISECONDS);
    }

    synchronized void received(long history) {
        while (!awaited.isEmpty() && awaited.element().history <= history) {
            awaited.remove().receipt.complete(true);
        }
    }

    synchronized void close() {
        closed = true;
        received(Long.MAX_VALUE);
    }
}
