package dev.tenon.client;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.tenon.client.internal.Client;
import java.io.IOException;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorCompletionService;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledForJreRange;
import org.junit.jupiter.api.condition.JRE;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class WrappedTasksTest extends SharedCoordinator {
    private final ExecutorService thread = Executors.newSingleThreadExecutor();
    private final ExecutorService wrapped = tenon.wrap(thread);

    @AfterEach
    void stop() {
        wrapped.shutdownNow();
    }

    @Test
    void eachTaskRunsInItsSubmittersTransactionAndLeavesNothingBehind() throws Exception {
        for (int i = 0; i < 2; i++) {
            tenon.run(() -> assertThat(wrapped.submit(tenon::current).get()).contains(xid()));
            assertThat(thread.submit(tenon::current).get()).isEmpty();
        }
        wrapped.submit(() -> tenon.begin()).get();
        assertThat(thread.submit(tenon::current).get()).isEmpty();
    }

    @Test
    void aTaskFromOutsideDoesNotJoinTheThreadThatRunsIt() {
        AtomicReference<Optional<Xid>> seen = new AtomicReference<>();
        Runnable task = tenon.wrap(() -> seen.set(tenon.current()));

        tenon.run(task::run);

        assertThat(seen.get()).isEmpty();
    }

    @Test
    void aLockScopeCrossesThreads() throws Exception {
        Client client = Client.of(tenon);
        assertThat(tenon.callWithGlobalLock(() -> wrapped.submit(client::inLockScope))
                        .get())
                .isTrue();
        assertThat(wrapped.submit(client::inLockScope).get()).isFalse();
    }

    @Test
    void theCommitWaitsForAQueuedTask() throws Exception {
        Thread committer = Thread.currentThread();
        GlobalTransaction transaction = tenon.begin();
        Xid xid = transaction.xid();
        thread.execute(() -> await().until(() -> committer.getState() == Thread.State.TIMED_WAITING));
        Future<Status.Decision> seenByTask = wrapped.submit(() -> decision(xid));

        transaction.commit();

        assertThat(seenByTask.get()).isEqualTo(Status.Decision.UNDECIDED);
        assertThat(decision(xid)).isEqualTo(Status.Decision.COMMITTED);
    }

    @Test
    void aTaskThatNeverRunsRollsBack() {
        try (Tenon impatient = Tenon.builder()
                .address(coordinator.address())
                .joinWait(Duration.ofMillis(50))
                .build()) {
            assertThatThrownBy(() -> impatient.run(() -> impatient.wrap(() -> {})))
                    .isInstanceOf(RolledBackException.class)
                    .hasMessageContaining("had not finished");
        }
    }

    @Test
    void aFailedTaskRollsBackEvenIfNobodyReadsItsFuture() {
        RuntimeException failure = new IllegalStateException("no stock");
        Runnable failing = () -> {
            throw failure;
        };

        assertThatThrownBy(() -> tenon.call(() -> wrapped.submit(failing)))
                .isInstanceOf(RolledBackException.class)
                .hasCause(failure);
        assertThatThrownBy(() -> tenon.call(() -> thread.submit(tenon.wrap(failing))))
                .isInstanceOf(RolledBackException.class)
                .hasCause(failure);
    }

    @Test
    void aTaskThatThrowsACheckedExceptionRollsBack() {
        IOException failure = new IOException("no stock");

        assertThatThrownBy(() -> tenon.call(() -> thread.submit(tenon.wrap(() -> throwUndeclared(failure)))))
                .isInstanceOf(RolledBackException.class)
                .hasCause(failure);
    }

    @Test
    void aCommitOnAnotherThreadLeavesThisThreadInTheWorkThatItHasGoneOnTo() throws Exception {
        GlobalTransaction earlier = tenon.begin();

        tenon.run(TransactionOptions.defaults().withPropagation(Propagation.REQUIRES_NEW), () -> {
            Xid later = xid();
            thread.submit(earlier::commit).get();
            assertThat(tenon.current()).contains(later);
        });

        assertThat(tenon.current()).isEmpty();
    }

    @Test
    void aCommitOnThisThreadLeavesItInTheWorkThatItHasGoneOnTo() {
        GlobalTransaction earlier = tenon.begin();

        tenon.run(TransactionOptions.defaults().withPropagation(Propagation.REQUIRES_NEW), () -> {
            Xid later = xid();
            earlier.commit();
            assertThat(tenon.current()).contains(later);
        });

        assertThat(tenon.current()).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aTaskThatIsCancelledHalfWayRollsBack(boolean inCompletionService) {
        Semaphore started = new Semaphore(0);
        Runnable stoppingQuietly = () -> {
            started.release();
            while (!Thread.interrupted()) {
                LockSupport.park();
            }
        };

        assertThatThrownBy(() -> tenon.run(() -> {
                    Future<?> task = inCompletionService
                            ? new ExecutorCompletionService<>(wrapped).submit(stoppingQuietly, true)
                            : wrapped.submit(stoppingQuietly);
                    started.acquire();
                    task.cancel(true);
                }))
                .isInstanceOf(RolledBackException.class)
                .hasMessageContaining("cancelled while it ran");
    }

    @Test
    void aTaskThatIsCancelledBeforeItStartsIsLeftOut() {
        Semaphore busy = new Semaphore(0);
        thread.execute(busy::acquireUninterruptibly);

        Xid xid = tenon.call(() -> {
            wrapped.submit(() -> {}).cancel(true);
            busy.release();
            return xid();
        });

        assertThat(decision(xid)).isEqualTo(Status.Decision.COMMITTED);
    }

    @Test
    void aFailedTaskOfACompletionServiceRollsBack() {
        IOException failure = new IOException("no stock");

        assertThatThrownBy(() -> tenon.call(() -> new ExecutorCompletionService<>(wrapped).submit(() -> {
                    throw failure;
                })))
                .isInstanceOf(RolledBackException.class)
                .hasCause(failure);
    }

    @Test
    void aRejectedTaskIsNotWaitedFor() {
        wrapped.shutdown();

        Xid xid = tenon.call(() -> {
            assertThatThrownBy(() -> wrapped.execute(() -> {})).isInstanceOf(RejectedExecutionException.class);
            return xid();
        });

        assertThat(decision(xid)).isEqualTo(Status.Decision.COMMITTED);
    }

    @Test
    void aTaskMayCommit() {
        GlobalTransaction transaction = tenon.begin();

        CompletableFuture.runAsync(transaction::commit, wrapped).join();

        assertThat(tenon.current()).isEmpty();
        assertThat(decision(transaction.xid())).isEqualTo(Status.Decision.COMMITTED);
    }

    @Test
    @EnabledForJreRange(min = JRE.JAVA_21)
    void tasksOnVirtualThreadsRunInTheirSubmittersTransaction() throws Exception {
        ExecutorService virtual = tenon.wrap((ExecutorService)
                Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null));

        Xid xid = virtual.submit(() ->
                        tenon.call(() -> virtual.submit(WrappedTasksTest::xid).get()))
                .get();

        assertThat(decision(xid)).isEqualTo(Status.Decision.COMMITTED);
        virtual.shutdown();
    }
}
