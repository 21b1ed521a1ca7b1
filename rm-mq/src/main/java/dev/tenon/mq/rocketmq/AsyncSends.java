package dev.tenon.mq.rocketmq;

import dev.tenon.client.internal.Participant;
import dev.tenon.client.internal.PhaseOneOperation;
import dev.tenon.mq.internal.DaemonPool;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.apache.rocketmq.client.exception.MQClientException;
import org.apache.rocketmq.client.producer.SendCallback;
import org.apache.rocketmq.client.producer.SendResult;
import org.apache.rocketmq.remoting.exception.RemotingTooMuchRequestException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Runs sends in the background; those of one transaction to one lane in the order of their calls. It has threads of its
 * own because a send may wait for the coordinator, and the client's threads also serve sends outside transactions.
 */
final class AsyncSends implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(AsyncSends.class);
    private static final int MAX_WAITING_KIB = 64 << 10;

    record Send(
            PhaseOneOperation operation,
            long bytes,
            Callable<SendResult> work,
            @Nullable SendCallback callback) {
        int weight() {
            return (int) Math.min(MAX_WAITING_KIB, 1 + (bytes >> 10));
        }
    }

    private record Lane(Participant transaction, String name) {}

    private final Supplier<@Nullable ExecutorService> chosenCallbackPool;
    private final ExecutorService pool;
    private final ExecutorService callbackPool;
    private final Semaphore freeKib = new Semaphore(MAX_WAITING_KIB, true);
    private final Map<Lane, CompletableFuture<Boolean>> lastInLane = new ConcurrentHashMap<>();

    AsyncSends(String resource, Supplier<@Nullable ExecutorService> chosenCallbackPool) {
        this.chosenCallbackPool = chosenCallbackPool;
        pool = DaemonPool.named("tenon-" + resource + "-send");
        callbackPool = DaemonPool.named("tenon-" + resource + "-callback");
    }

    /** Ends the send's operation and calls its callback, unless it throws. */
    void submit(String laneName, Send send, long timeoutMillis)
            throws RemotingTooMuchRequestException, InterruptedException {
        if (!freeKib.tryAcquire(send.weight(), timeoutMillis, TimeUnit.MILLISECONDS)) {
            throw new RemotingTooMuchRequestException("Asynchronous sends of " + (MAX_WAITING_KIB >> 10)
                    + " MiB are already waiting. Send more slowly, or raise the timeout.");
        }
        if (laneName.isEmpty()) {
            start(send, true, new CompletableFuture<>());
            return;
        }
        Lane lane = new Lane(send.operation().participant(), laneName);
        CompletableFuture<Boolean> stored = new CompletableFuture<>();
        CompletableFuture<Boolean> earlier = lastInLane.put(lane, stored);
        Future<?> unused = stored.thenRun(() -> lastInLane.remove(lane, stored));
        if (earlier == null) {
            start(send, true, stored);
        } else {
            unused = earlier.thenAccept(earlierStored -> start(send, earlierStored, stored));
        }
    }

    /** Lets a synchronous send take its turn after the asynchronous ones before it. */
    void awaitEarlier(Participant transaction, String laneName) throws InterruptedException {
        Future<?> earlier = laneName.isEmpty() ? null : lastInLane.get(new Lane(transaction, laneName));
        if (earlier != null) {
            try {
                earlier.get();
            } catch (ExecutionException e) {
                throw new IllegalStateException(e);
            }
        }
    }

    /** Sends that are still waiting run on. */
    @Override
    public void close() {
        pool.shutdown();
        callbackPool.shutdown();
    }

    private void start(Send send, boolean earlierStored, CompletableFuture<Boolean> stored) {
        Runnable task = () -> {
            boolean succeeded = false;
            try (PhaseOneOperation operation = send.operation()) {
                succeeded = run(send, earlierStored);
            } finally {
                freeKib.release(send.weight());
                stored.complete(succeeded);
            }
        };
        try {
            pool.execute(task);
        } catch (RejectedExecutionException shutDown) {
            // Not on this thread, or a long lane would nest one call in the other.
            Future<?> unused = CompletableFuture.runAsync(task);
        }
    }

    private boolean run(Send send, boolean earlierStored) {
        SendCallback callback = send.callback();
        try {
            if (!earlierStored || send.operation().participant().timeLeft().isZero()) {
                throw new MQClientException(
                        "Not sent: the global transaction has timed out, or an earlier send in it has failed.", null);
            }
            SendResult result = send.work().call();
            send.operation().succeed();
            if (callback != null) {
                callBack(() -> callback.onSuccess(result));
            }
            return true;
        } catch (Exception e) {
            send.operation().fail(e);
            if (callback != null) {
                callBack(() -> callback.onException(e));
            }
            return false;
        }
    }

    /** Not on the threads that send, since a commit waits for those. */
    private void callBack(Runnable callback) {
        Runnable guarded = () -> {
            try {
                callback.run();
            } catch (RuntimeException e) {
                LOG.warn("A send's callback threw. That has no effect on its global transaction.", e);
            }
        };
        try {
            Objects.requireNonNullElse(chosenCallbackPool.get(), callbackPool).execute(guarded);
        } catch (RejectedExecutionException shutDown) {
            guarded.run();
        }
    }
}
