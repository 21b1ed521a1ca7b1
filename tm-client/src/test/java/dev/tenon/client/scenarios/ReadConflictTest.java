package dev.tenon.client.scenarios;

import static dev.tenon.client.scenarios.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.tenon.client.Action;
import dev.tenon.client.GlobalTransaction;
import dev.tenon.client.Propagation;
import dev.tenon.client.ReadConflictException;
import dev.tenon.client.RolledBackException;
import dev.tenon.client.Status;
import dev.tenon.client.Tenon;
import dev.tenon.client.TransactionOptions;
import dev.tenon.client.Xid;
import dev.tenon.client.internal.Client;
import dev.tenon.client.internal.UndoListener;
import dev.tenon.testkit.InProcessCoordinator;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** What the callers of two services see of read validation. */
class ReadConflictTest {
    private static final TransactionOptions RETRYING =
            TransactionOptions.defaults().withRetries(2);

    private static InProcessCoordinator coordinator;
    private static Tenon here;
    private static Tenon there;

    private final RecordingResourceManager ours = new RecordingResourceManager(here);
    private final RecordingResourceManager theirs = new RecordingResourceManager(there, ours.name());
    private final AtomicInteger runs = new AtomicInteger();

    @BeforeAll
    static void connect() {
        coordinator = InProcessCoordinator.start();
        here = Tenon.connect(coordinator.address());
        there = Tenon.connect(coordinator.address());
    }

    @AfterAll
    static void disconnect() {
        here.close();
        there.close();
        coordinator.close();
    }

    @Test
    void theLoserLearnsTheTableAndTheWriter() {
        GlobalTransaction writer = write("a");

        RolledBackException lost =
                catchThrowableOfType(RolledBackException.class, () -> here.run(() -> readThenLose("a", writer)));

        assertThat(lost.getCause()).isInstanceOfSatisfying(ReadConflictException.class, conflict -> {
            assertThat(conflict.table()).isEqualTo("notes");
            assertThat(conflict.writer()).contains(writer.xid());
            assertThat(conflict).hasMessageContainingAll("notes", writer.xid().toString(), "Run it again");
        });
    }

    @Test
    void aConflictThatFailsTheWorkMidwayIsStillARollbackForTheCaller() {
        GlobalTransaction writer = write("a");

        assertThatThrownBy(() -> here.run(() -> {
                    readThenLose("a", writer);
                    try {
                        ours.write("b");
                    } catch (RolledBackException e) {
                        throw new IOException("as a driver or another service would report it");
                    }
                }))
                .isInstanceOf(RolledBackException.class)
                .hasCauseInstanceOf(ReadConflictException.class)
                .satisfies(lost -> assertThat(lost.getSuppressed()).hasExactlyElementsOfTypes(IOException.class));
    }

    @Test
    void workThatFailsOnUndoneDataKeepsItsExceptionUnlessItMayRunAgain() throws IOException {
        Action<IOException> refuses = () -> {
            if (runs.incrementAndGet() <= 2) {
                readThenLose("a", write("a"));
                throw new IOException("insufficient funds");
            }
        };
        assertThatThrownBy(() -> here.run(refuses)).isInstanceOf(IOException.class);

        here.run(RETRYING, refuses);

        assertThat(runs).hasValue(3);
    }

    @Test
    void retriesAreBoundedAndOnlyForTheTransactionsOwnConflicts() {
        Action<RuntimeException> alwaysLoses = () -> {
            runs.incrementAndGet();
            readThenLose("a", write("a"));
        };
        assertThatThrownBy(() -> here.run(RETRYING, alwaysLoses)).hasCauseInstanceOf(ReadConflictException.class);
        assertThat(runs.getAndSet(0)).isEqualTo(3);

        TransactionOptions apart = TransactionOptions.defaults().withPropagation(Propagation.REQUIRES_NEW);
        assertThatThrownBy(() -> here.run(RETRYING, () -> here.run(apart, alwaysLoses)))
                .hasCauseInstanceOf(ReadConflictException.class);
        assertThat(runs.getAndSet(0))
                .as("an independent transaction's conflict")
                .isEqualTo(1);

        assertThatThrownBy(() -> here.run(() -> here.run(RETRYING, alwaysLoses)))
                .hasCauseInstanceOf(ReadConflictException.class);
        assertThat(runs).as("a part of another transaction").hasValue(1);
        assertThatThrownBy(() -> RETRYING.withRetries(-1)).hasMessageContaining("negative");
    }

    @Test
    void aReadThatBeginsAfterARollbackHasReturnedIsCleanInAnotherService() {
        awaitBothServing();
        for (int i = 0; i < 50; i++) {
            write("a").rollback();
            here.run(() -> ours.read("a"));
        }
        assertThat(ours.undone.size() + theirs.undone.size()).isGreaterThanOrEqualTo(50);
    }

    @Test
    void aParticipantThatOnlyReadsCountsUnlessTheInitiatorAskedForDirtyReads() {
        Action<RuntimeException> asksOtherService = () -> {
            Xid xid = here.current().orElseThrow();
            GlobalTransaction writer = write("a");
            there.join(xid, () -> theirs.read("a"));
            writer.rollback();
        };

        assertThatThrownBy(() -> here.run(asksOtherService)).hasCauseInstanceOf(ReadConflictException.class);
        here.run(TransactionOptions.defaults().withDirtyReads(), asksOtherService);
    }

    @Test
    void aParticipantThatOnlyReadsMayEndAfterTheCommit() {
        Xid committed = here.call(() -> here.current().orElseThrow());

        assertThat(there.joinAndCall(committed, () -> {
                    theirs.read("a");
                    return "answer";
                }))
                .isEqualTo("answer");
    }

    @Test
    void anIndependentInnerTransactionNeitherFailsTheOuterNorWaitsForIt() {
        TransactionOptions apart = TransactionOptions.defaults().withPropagation(Propagation.REQUIRES_NEW);
        here.run(() -> {
            ours.read("a");
            try (GlobalTransaction inner = here.begin(apart)) {
                ours.writeVisibly("a");
            }
            ours.writeVisibly("b");
            assertThatThrownBy(() -> here.run(apart, () -> ours.read("b")))
                    .hasMessageContaining("cannot be decided until this one has ended");
        });
    }

    @Test
    void theReadsOfAnIdleTransactionAreValidatedBeforeItsCommit() {
        GlobalTransaction writer = write("a");
        try (GlobalTransaction reader = here.begin()) {
            readThenLose("a", writer);

            eventually().until(() -> here.status(reader.xid()).decision() == Status.Decision.ROLLED_BACK);
        }
    }

    @Test
    void aHundredThousandReadsStayExact() {
        GlobalTransaction hung = write("other");
        try (GlobalTransaction reader = here.begin()) {
            for (int i = 0; i < 100_000; i++) {
                ours.read("row " + i);
            }
            reader.commit();
        }
        assertThat(here.status(hung.xid()).decision()).isEqualTo(Status.Decision.UNDECIDED);
        hung.rollback();
    }

    @Test
    void aLockScopeReturnsOnlyWhatHasCommitted() {
        GlobalTransaction rollsBack = write("a");
        assertThatThrownBy(() -> here.withGlobalLock(() -> readThenLose("a", rollsBack)))
                .isInstanceOf(RolledBackException.class)
                .hasCauseInstanceOf(ReadConflictException.class);

        GlobalTransaction hung = write("b");
        try (Tenon hasty = Tenon.builder()
                .address(coordinator.address())
                .readWait(Duration.ofMillis(50))
                .build()) {
            RecordingResourceManager notes = new RecordingResourceManager(hasty, ours.name());
            hasty.withGlobalLock(() -> notes.read("a"));
            assertThatThrownBy(() -> hasty.withGlobalLock(() -> notes.read("b")))
                    .hasMessageContaining("readWait");
        }
        hung.rollback();
    }

    @Test
    void noTransactionBeginsOnWhatALockScopeHasReadOfAnUndoneWrite() {
        GlobalTransaction writer = write("a");

        assertThatThrownBy(() -> here.withGlobalLock(() -> {
                    readThenLose("a", writer);
                    here.run(runs::incrementAndGet);
                }))
                .hasCauseInstanceOf(ReadConflictException.class);

        assertThat(runs).hasValue(0);
    }

    @Test
    void aRollbackReturnsAfterTheListenersOfOtherInstancesOrWithoutAStuckOne() {
        awaitBothServing();
        List<String> heard = new CopyOnWriteArrayList<>();
        Semaphore stuck = new Semaphore(0);
        UndoListener listener = tables -> {
            tables.forEach(table -> heard.add(table.getTable()));
            stuck.acquireUninterruptibly();
        };
        Client.of(here).addUndoListener(listener);
        try {
            assertThat(write("a").rollback().phaseTwo()).isEqualTo(Status.PhaseTwo.DONE);

            assertThat(heard).contains("notes");
        } finally {
            Client.of(here).removeUndoListener(listener);
            stuck.release(100);
        }
    }

    /** A client hears of undos once the coordinator has accepted its offer, as it has when it gives it work. */
    private void awaitBothServing() {
        eventually().until(() -> {
            write("warm").rollback();
            return !ours.undone.isEmpty() && !theirs.undone.isEmpty();
        });
    }

    /** Another service's undecided transaction, on a thread of its own. */
    private GlobalTransaction write(String row) {
        Supplier<GlobalTransaction> leftOpen = () -> {
            GlobalTransaction writer = there.begin();
            theirs.writeVisibly(row);
            return writer;
        };
        return CompletableFuture.supplyAsync(leftOpen, task -> new Thread(task).start())
                .join();
    }

    /** The read is noted last, so that no background request can find the conflict first. */
    private void readThenLose(String row, GlobalTransaction writer) {
        long since = Client.of(here).history();
        writer.rollback();
        ours.readSince(row, since);
    }
}
