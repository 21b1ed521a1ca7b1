package dev.tenon.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.tenon.client.Action;
import dev.tenon.client.GlobalTransaction;
import dev.tenon.client.Propagation;
import dev.tenon.client.ReadConflictException;
import dev.tenon.client.RolledBackException;
import dev.tenon.client.Status;
import dev.tenon.client.Tenon;
import dev.tenon.client.Xid;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.observation.Observation;
import io.micrometer.observation.ObservationRegistry;
import io.opentelemetry.api.common.AttributeKey;
import io.opentelemetry.sdk.testing.exporter.InMemorySpanExporter;
import io.opentelemetry.sdk.trace.SdkTracerProvider;
import io.opentelemetry.sdk.trace.data.SpanData;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import javax.sql.DataSource;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.slf4j.MDC;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Import;
import org.springframework.core.task.SimpleAsyncTaskExecutor;
import org.springframework.dao.DataAccessException;
import org.springframework.scheduling.annotation.Async;
import org.springframework.scheduling.annotation.EnableAsync;
import org.springframework.transaction.IllegalTransactionStateException;
import org.springframework.transaction.TransactionException;
import org.springframework.transaction.annotation.EnableTransactionManagement;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;

class AnnotationsTest {
    private static TestApplication app;
    private static Tenon tenon;
    private static Work work;

    static class Work {
        @GlobalTransactional
        public void global(Action<Exception> body) throws Exception {
            body.run();
        }

        @Transactional
        public void local(Action<Exception> body) throws Exception {
            body.run();
        }

        @GlobalTransactional(noRollbackFor = IOException.class)
        @Transactional
        public void both(Action<Exception> body) throws Exception {
            body.run();
        }

        @GlobalTransactional(propagation = Propagation.REQUIRES_NEW)
        @Transactional(propagation = org.springframework.transaction.annotation.Propagation.REQUIRES_NEW)
        public void independent(Action<Exception> body) throws Exception {
            body.run();
        }

        @GlobalTransactional(timeout = "${brief.timeout}")
        public void brief(Action<Exception> body) throws Exception {
            body.run();
        }

        @GlobalTransactional(name = "place-order", businessKey = "'order-' + #id")
        public void named(int id, Action<Exception> body) throws Exception {
            body.run();
        }

        @Async("handover")
        public void later(Action<Exception> body) throws Exception {
            body.run();
        }

        @Async("handover")
        @GlobalTransactional(propagation = Propagation.REQUIRES_NEW)
        public void laterAndApart(Action<Exception> body) throws Exception {
            body.run();
        }

        @GlobalTransactional
        @Transactional
        public void retried(Action<Exception> body) throws Exception {
            body.run();
        }

        @Transactional(propagation = org.springframework.transaction.annotation.Propagation.NOT_SUPPORTED)
        public void suspending(Action<RuntimeException> body) {
            body.run();
        }

        @GlobalTransactional(propagation = Propagation.REQUIRES_NEW, retries = 1)
        @Transactional(propagation = org.springframework.transaction.annotation.Propagation.REQUIRES_NEW)
        public void retrying(Action<Exception> body) throws Exception {
            body.run();
        }

        @GlobalTransactional(dirtyReads = true)
        public void report(Action<Exception> body) throws Exception {
            body.run();
        }

        @GlobalLock
        @Transactional
        public void locking(Action<Exception> body) throws Exception {
            body.run();
        }
    }

    @GlobalTransactional
    interface Covered {
        Optional<Xid> current();
    }

    @Import({Work.class, RetryingAdvice.class})
    @EnableAsync
    @EnableTransactionManagement(proxyTargetClass = true)
    static class Beans {
        @Bean
        SimpleAsyncTaskExecutor handover(Tenon tenon) {
            SimpleAsyncTaskExecutor executor = new SimpleAsyncTaskExecutor();
            executor.setTaskDecorator(tenon::wrap);
            return executor;
        }

        @Bean
        InMemorySpanExporter spans() {
            return InMemorySpanExporter.create();
        }

        @Bean
        Covered covered(Tenon tenon) {
            return tenon::current;
        }
    }

    @BeforeAll
    static void start() {
        app = TestApplication.start(
                Beans.class,
                "brief.timeout= 300MS",
                "tenon.join-wait=60s",
                "tenon.data-source.lock-wait=100ms",
                "management.tracing.sampling.probability=1");
        TestApplication.createItems(app.bean(DataSource.class));
        tenon = app.tenon();
        work = app.bean(Work.class);
    }

    @AfterAll
    static void stop() {
        app.close();
    }

    @BeforeEach
    void clear() {
        app.jdbc().update("delete from item");
    }

    @Test
    void aCheckedExceptionUndoesLocalTransactionsThatHadCommitted() {
        IOException failure = new IOException();

        assertThatThrownBy(() -> work.global(() -> {
                    work.local(() -> insert(1));
                    insert(2);
                    assertThat(TestApplication.items(app.jdbc())).containsExactly(1, 2);
                    throw failure;
                }))
                .isSameAs(failure);

        assertThat(TestApplication.items(app.jdbc())).isEmpty();
    }

    @Test
    void bothAnnotationsOnOneMethodCommitAndHonourTheRules() throws Exception {
        work.both(() -> insert(1));
        assertThatThrownBy(() -> work.both(() -> insertAndThrow(2, new IOException())))
                .isInstanceOf(IOException.class);
        assertThatThrownBy(() -> work.both(() -> insertAndThrow(3, new Exception("other"))))
                .hasMessage("other");

        assertThat(TestApplication.items(app.jdbc())).containsExactly(1, 2);
    }

    @Test
    void beginningInsideALocalTransactionIsRefusedWithTheWayOut() {
        assertThatThrownBy(() -> work.local(() -> work.global(() -> insert(1))))
                .isInstanceOf(IllegalTransactionStateException.class)
                .hasMessageContainingAll("Work.global", "Work.local", "REQUIRES_NEW");
        assertThatThrownBy(() -> work.local(() -> work.locking(() -> insert(1))))
                .hasMessageContaining("@GlobalLock");
        assertThat(TestApplication.items(app.jdbc())).isEmpty();
    }

    @Test
    void anIndependentTransactionOutlivesTheOuterOnes() {
        assertThatThrownBy(() -> work.both(() -> {
                    work.global(() -> insert(1));
                    work.independent(() -> insert(2));
                    insertAndThrow(3, new Exception("outer"));
                }))
                .hasMessage("outer");

        assertThat(TestApplication.items(app.jdbc())).containsExactly(2);
    }

    @Test
    void aTimeoutRollsBack() {
        assertThatThrownBy(() -> work.brief(() -> {
                    Xid xid = tenon.current().orElseThrow();
                    await().until(() -> tenon.status(xid).decision() == Status.Decision.ROLLED_BACK);
                }))
                .isInstanceOf(RolledBackException.class);
    }

    @Test
    void globalLockKeepsOffAnUndecidedRow() throws Exception {
        ExecutorService other = Executors.newSingleThreadExecutor();
        try (GlobalTransaction holder = other.submit(() -> tenon.begin()).get()) {
            other.submit(() -> insert(1)).get();

            assertThatThrownBy(() -> work.locking(() -> app.jdbc().update("delete from item")))
                    .isInstanceOfAny(DataAccessException.class, TransactionException.class)
                    .hasStackTraceContaining(holder.xid().toString());
            assertThat(TestApplication.items(app.jdbc())).containsExactly(1);
        } finally {
            other.shutdown();
        }
    }

    @Test
    void anAnnotationOnAnInterfaceCounts() {
        assertThat(app.bean(Covered.class).current()).isPresent();
    }

    @Test
    void theXidIsInTheMdcAndFollowsWrappedTasksWhoseWritesAreUndone() {
        ExecutorService thread = Executors.newSingleThreadExecutor();
        assertThatThrownBy(() -> work.global(() -> {
                    String xid = tenon.current().orElseThrow().toString();
                    work.independent(
                            () -> assertThat(MDC.get("tenonXid")).isNotNull().isNotEqualTo(xid));
                    assertThat(MDC.get("tenonXid")).isEqualTo(xid);
                    assertThat(tenon.wrap(thread)
                                    .submit(() -> insert(1) + MDC.get("tenonXid"))
                                    .get())
                            .isEqualTo(1 + xid);
                    assertThat(thread.submit(() -> MDC.get("tenonXid")).get()).isNull();
                    throw new Exception("done");
                }))
                .hasMessage("done");
        thread.shutdown();

        assertThat(MDC.get("tenonXid")).isNull();
        assertThat(TestApplication.items(app.jdbc())).isEmpty();
    }

    @Test
    void anAsyncMethodTakesPartAndItsFailureRollsBack() throws Exception {
        IOException failure = new IOException("half way");
        work.global(() -> work.later(() -> insert(1)));

        assertThatThrownBy(() -> work.global(() -> work.later(() -> insertAndThrow(2, failure))))
                .isInstanceOf(RolledBackException.class)
                .hasCause(failure);

        await().untilAsserted(
                        () -> assertThat(TestApplication.items(app.jdbc())).containsExactly(1));
    }

    @Test
    void anAsyncMethodInATransactionOfItsOwnFailsAlone() throws Exception {
        work.global(() -> {
            insert(1);
            work.laterAndApart(() -> insertAndThrow(2, new IOException("alone")));
        });

        assertThat(TestApplication.items(app.jdbc())).containsExactly(1);
    }

    @Test
    void aRetryOrAFallbackOnTheSameMethodDoesNotCommitTheFailedTry() {
        AtomicInteger tries = new AtomicInteger();

        assertThatThrownBy(() ->
                        work.retried(() -> insertAndThrow(tries.incrementAndGet(), new IllegalStateException("busy"))))
                .hasMessage("busy");

        assertThat(tries).hasValue(1);
        assertThat(TestApplication.items(app.jdbc())).isEmpty();
    }

    @Test
    void aRetryDoesNotHideTheFailureOfTheLocalCommit() {
        AtomicInteger tries = new AtomicInteger();
        TransactionSynchronization failingFlush = new TransactionSynchronization() {
            @Override
            public void beforeCommit(boolean readOnly) {
                throw new IllegalStateException("stale " + tries.incrementAndGet());
            }
        };

        assertThatThrownBy(() ->
                        work.retried(() -> TransactionSynchronizationManager.registerSynchronization(failingFlush)))
                .hasMessage("stale 1");
    }

    @Test
    void anAfterCommitListenerMayBeginOnceItSuspendsTheLocalTransaction() throws Exception {
        work.local(() -> TransactionSynchronizationManager.registerSynchronization(new TransactionSynchronization() {
            @Override
            public void afterCommit() {
                assertThatThrownBy(() -> tenon.run(() -> insert(1))).hasMessageContaining("NOT_SUPPORTED");
                work.suspending(() -> tenon.run(() -> insert(2)));
            }
        }));

        assertThat(TestApplication.items(app.jdbc())).containsExactly(2);
    }

    @Test
    void theTenonBeanRefusesToBeginOrJoinInsideALocalTransactionToo() {
        Xid other = tenon.call(() -> tenon.current().orElseThrow());

        assertThatThrownBy(() -> work.local(() -> tenon.run(() -> {})))
                .isInstanceOf(IllegalTransactionStateException.class)
                .hasMessageContaining("Work.local");
        assertThatThrownBy(() -> work.independent(() -> tenon.join(other, () -> {})))
                .isInstanceOf(IllegalTransactionStateException.class);
    }

    @Test
    void eachRetryHasALocalTransactionOfItsOwnEvenInsideASuspendedOne() throws Exception {
        GlobalTransaction writer = app.leaveUndecided("insert into item values (7)");
        List<Integer> endings = new ArrayList<>();

        work.local(() -> work.retrying(() -> {
            TransactionSynchronizationManager.registerSynchronization(new TransactionSynchronization() {
                @Override
                public void afterCompletion(int status) {
                    endings.add(status);
                }
            });
            countThenUndo(writer);
        }));

        assertThat(endings).hasSize(2).endsWith(TransactionSynchronization.STATUS_COMMITTED);
        assertThat(TestApplication.items(app.jdbc())).containsExactly(0);
    }

    @Test
    void retriesAreBoundedAndOnlyForReadConflicts() {
        AtomicInteger runs = new AtomicInteger();

        assertThatThrownBy(() -> work.retrying(() ->
                        countThenUndo(app.leaveUndecided("insert into item values (" + -runs.incrementAndGet() + ")"))))
                .isInstanceOf(RolledBackException.class)
                .hasCauseInstanceOf(ReadConflictException.class);
        assertThatThrownBy(() -> work.retrying(() -> insertAndThrow(runs.incrementAndGet(), new IOException())))
                .isInstanceOf(IOException.class);

        assertThat(runs).hasValue(3);
    }

    @Test
    void withDirtyReadsItCommitsOnWhatIsUndone() throws Exception {
        GlobalTransaction writer = app.leaveUndecided("insert into item values (7)");

        work.report(() -> countThenUndo(writer));

        assertThat(TestApplication.items(app.jdbc())).containsExactly(1);
    }

    @Test
    void aGlobalLockCommitsNothingAfterReadingWhatIsUndone() {
        GlobalTransaction writer = app.leaveUndecided("insert into item values (7)");

        assertThatThrownBy(() -> work.locking(() -> countThenUndo(writer)))
                .isInstanceOf(RolledBackException.class)
                .hasCauseInstanceOf(ReadConflictException.class);

        assertThat(TestApplication.items(app.jdbc())).isEmpty();
    }

    @Test
    void aTransactionIsATimerAndAnOpenTelemetrySpanAroundItsWork() throws Exception {
        work.named(
                7,
                () -> Observation.start("inner", app.bean(ObservationRegistry.class))
                        .stop());

        MeterRegistry meters = app.bean(MeterRegistry.class);
        assertThat(meters.get("tenon.transaction")
                        .tags("tenon.name", "place-order", "tenon.outcome", "committed")
                        .timer()
                        .count())
                .isOne();
        assertThat(meters.get("tenon.connected").gauge().value()).isOne();
        app.bean(SdkTracerProvider.class).forceFlush().join(1, TimeUnit.MINUTES);
        SpanData span = span("tenon place-order");
        assertThat(span.getAttributes().get(AttributeKey.stringKey("tenon.business-key")))
                .isEqualTo("order-7");
        assertThat(span("inner").getParentSpanId()).isEqualTo(span.getSpanId());
    }

    private static SpanData span(String name) {
        return app.bean(InMemorySpanExporter.class).getFinishedSpanItems().stream()
                .filter(span -> span.getName().equals(name))
                .findFirst()
                .orElseThrow();
    }

    /** Stores the number of items that it saw before the writer rolled back. */
    private static void countThenUndo(GlobalTransaction writer) {
        int count = TestApplication.items(app.jdbc()).size();
        writer.rollback();
        insert(count);
    }

    private static int insert(int id) {
        return app.jdbc().update("insert into item values (?)", id);
    }

    private static void insertAndThrow(int id, Exception failure) throws Exception {
        insert(id);
        throw failure;
    }
}
