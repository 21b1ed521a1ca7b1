package dev.tenon.client.scenarios;

import static dev.tenon.client.Status.Decision.COMMITTED;
import static dev.tenon.client.Status.Decision.ROLLED_BACK;
import static dev.tenon.client.scenarios.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.tenon.client.GlobalTransaction;
import dev.tenon.client.Participation;
import dev.tenon.client.RolledBackException;
import dev.tenon.client.Status;
import dev.tenon.client.Tenon;
import dev.tenon.client.TenonException;
import dev.tenon.client.TransactionOptions;
import dev.tenon.client.Xid;
import dev.tenon.client.internal.Client;
import dev.tenon.client.internal.LockConflictException;
import dev.tenon.client.internal.LockRequest;
import dev.tenon.client.internal.LockWait;
import dev.tenon.client.internal.PhaseOneOperation;
import dev.tenon.proto.internal.Formats;
import dev.tenon.proto.internal.Wire;
import dev.tenon.testkit.InProcessCoordinator;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** The plain API against a real coordinator. */
class TransactionTest {
    private static final LockWait PATIENT = LockWait.queued(Duration.ofSeconds(50));

    @AutoClose
    static final InProcessCoordinator coordinator = InProcessCoordinator.start();

    @AutoClose
    final Tenon tenon = Tenon.connect(coordinator.address());

    @AutoClose
    final Tenon other = Tenon.connect(coordinator.address());

    @AutoClose("shutdownNow")
    final ExecutorService thread = Executors.newSingleThreadExecutor();

    final RecordingResourceManager notes = new RecordingResourceManager(tenon);
    final RecordingResourceManager theirs = new RecordingResourceManager(other);

    @Test
    void aCommitFinishesTheBranchesOfEveryParticipant() {
        Xid xid = tenon.call(() -> {
            notes.write("order");
            Xid shared = tenon.current().orElseThrow();
            assertThat(other.current()).isEmpty();
            other.join(Xid.parse(shared.toString()), () -> theirs.write("stock"));
            notes.send("placed");
            return shared;
        });

        assertThat(tenon.current()).isEmpty();
        assertThat(other.status(xid).decision()).isEqualTo(COMMITTED);
        eventually().until(() -> tenon.status(xid).phaseTwo() == Status.PhaseTwo.DONE);
        assertThat(notes.committed).containsExactly("order", "placed");
        assertThat(theirs.committed).containsExactly("stock");
    }

    @Test
    void aBusinessExceptionArrivesUnwrappedAfterTheUndo() {
        IOException failure = new IOException("out of stock");

        Throwable thrown = catchThrowable(() -> tenon.run(() -> {
            notes.write("first");
            notes.write("second");
            throw failure;
        }));

        assertThat(thrown).isSameAs(failure).hasNoSuppressedExceptions();
        assertThat(notes.undone).containsExactly("second", "first");
    }

    @Test
    void aParkedUndoIsAttachedToTheExceptionAndKeepsItsLock() {
        notes.parking = true;

        Throwable thrown = catchThrowable(() -> tenon.run(() -> {
            notes.write("row");
            throw new IOException();
        }));

        assertThat(thrown.getSuppressed()).singleElement().asString().contains("parked");
        assertThatThrownBy(() -> tenon.run(() -> notes.write("row"))).isInstanceOf(LockConflictException.class);
    }

    @Test
    void closingWithoutACommitRollsBack() {
        Xid xid;
        try (GlobalTransaction transaction = tenon.begin()) {
            xid = transaction.xid();
            notes.write("row");
        }

        assertThat(tenon.status(xid).decision()).isEqualTo(ROLLED_BACK);
        assertThat(notes.undone).containsExactly("row");
    }

    @Test
    void aTimeoutRollsBackWithoutTheInitiator() {
        GlobalTransaction transaction =
                tenon.begin(TransactionOptions.defaults().withTimeout(Duration.ofSeconds(3)));
        notes.write("row");

        eventually().until(() -> notes.undone.contains("row"));

        assertThatThrownBy(transaction::commit)
                .isInstanceOf(RolledBackException.class)
                .hasMessageContaining("timed out");
    }

    @Test
    void aTimeoutAboveTheLimitIsRefusedAtTheBeginning() {
        assertThatThrownBy(() -> tenon.begin(TransactionOptions.defaults().withTimeout(Duration.ofDays(1))))
                .hasMessageContaining("max-timeout");
    }

    @Test
    void aFailedLocalCommitRollsBackEvenIfItWasCaught() {
        assertThatThrownBy(() -> tenon.run(() -> {
                    notes.write("row");
                    notes.open().fail(new IOException("disk"));
                }))
                .isInstanceOf(RolledBackException.class)
                .hasRootCauseMessage("disk");

        assertThat(notes.undone).containsExactly("row");
    }

    @Test
    void aParticipantsFailureRollsBackEvenIfTheInitiatorSwallowsIt() {
        GlobalTransaction transaction = tenon.begin();
        notes.send("placed");
        assertThatThrownBy(() -> other.join(transaction.xid(), () -> {
                    throw new IOException("no stock");
                }))
                .isInstanceOf(IOException.class);

        assertThatThrownBy(transaction::commit)
                .isInstanceOf(RolledBackException.class)
                .hasMessageContaining("no stock");
        eventually().until(() -> notes.undone.contains("placed"));
        assertThat(notes.committed).isEmpty();
    }

    @Test
    void aCommitWaitsForAJoinThatIsStillOpen() throws Exception {
        GlobalTransaction transaction = tenon.begin();
        Participation part = other.attach(transaction.xid());
        theirs.write("stock");
        notes.send("placed");

        Future<?> commit = thread.submit(transaction::commit);
        assertThat(other.status(transaction.xid()).decision()).isEqualTo(Status.Decision.UNDECIDED);
        part.complete();

        commit.get();
        eventually().until(() -> theirs.committed.contains("stock"));
    }

    @Test
    void aBranchThatComesAfterTheEndIsRefused() {
        Xid xid = tenon.call(() -> tenon.current().orElseThrow());

        assertThatThrownBy(() -> other.join(xid, () -> theirs.write("late"))).hasMessageContaining("has committed");
        assertThatThrownBy(() -> other.join(xid, () -> theirs.send("late"))).hasMessageContaining("has committed");

        assertThat(tenon.status(xid).decision()).isEqualTo(COMMITTED);
        other.run(() -> theirs.write("late"));
        eventually().untilAsserted(() -> assertThat(theirs.committed).containsExactly("late"));
    }

    @Test
    void aPooledThreadCarriesNothingOverFromARequestThatThrew() throws Exception {
        GlobalTransaction first = tenon.begin();
        Xid failing = first.xid();
        Future<?> threw = thread.submit(() -> other.join(failing, () -> {
            other.begin(); // Left open, as by code that forgot to close it.
            throw new IllegalStateException();
        }));
        assertThatThrownBy(threw::get).hasCauseInstanceOf(IllegalStateException.class);
        first.close();

        try (GlobalTransaction second = tenon.begin()) {
            assertThat(thread.submit(() -> other.joinAndCall(second.xid(), other::current))
                            .get())
                    .contains(second.xid());
        }
        assertThat(thread.submit(other::current).get()).isEmpty();
    }

    @Test
    void workForAFailingResourceWaitsVisiblyAndOthersGoOn() {
        theirs.broken = true;
        Xid waiting = other.call(() -> {
            theirs.send("held");
            return other.current().orElseThrow();
        });

        for (int i = 0; i < 20; i++) {
            tenon.run(() -> notes.write("row"));
        }
        eventually().until(() -> notes.committed.size() == 20 && theirs.failures.get() > 1);
        assertThat(tenon.status(waiting).phaseTwo()).isEqualTo(Status.PhaseTwo.PENDING);

        RecordingResourceManager healthy = new RecordingResourceManager(tenon, theirs.name());
        eventually().until(() -> healthy.committed.contains("held"));
    }

    @Test
    void anXidOfAnotherClusterIsRefused() {
        try (InProcessCoordinator elsewhere = InProcessCoordinator.start();
                Tenon stranger = Tenon.connect(elsewhere.address());
                GlobalTransaction transaction = tenon.begin()) {
            assertThatThrownBy(() -> stranger.attach(transaction.xid())).hasMessageContaining("another Tenon cluster");
            assertThatThrownBy(() -> stranger.status(transaction.xid())).hasMessageContaining("another Tenon cluster");
        }
    }

    @Test
    void aLockErrorNamesTheTableTheKeyAndTheHolder() {
        try (GlobalTransaction holder = tenon.begin()) {
            notes.write("42");

            Future<?> second = thread.submit(() -> tenon.run(() -> notes.write("42")));

            assertThatThrownBy(second::get)
                    .hasMessageContainingAll("notes", "42", holder.xid().toString());
        }
    }

    @Test
    void aLockConflictThatFailsAnOperationReachesTheApplicationAsAPublicException() {
        try (GlobalTransaction holder = tenon.begin()) {
            notes.write("42");

            Future<?> second = thread.submit(() -> tenon.run(() -> {
                PhaseOneOperation operation = notes.open();
                LockRequest locks = new LockRequest().add("notes", "42", Wire.LockMode.EXCLUSIVE);
                operation.fail(catchThrowable(() -> operation.register(1, locks, LockWait.none())));
            }));

            assertThatThrownBy(second::get)
                    .cause()
                    .isInstanceOf(RolledBackException.class)
                    .cause()
                    .isInstanceOf(TenonException.class)
                    .hasMessageContaining(holder.xid().toString());
        }
    }

    @Test
    void theYoungerOfTwoDeadlockedTransactionsFailsAndTheOlderCommits() {
        GlobalTransaction older = tenon.begin();
        notes.write("a");
        Future<?> younger = thread.submit(() -> tenon.run(() -> {
            notes.write("b");
            notes.write("a", PATIENT);
        }));
        eventually().until(() -> Client.of(tenon).census().getLockWaits() == 1);

        notes.write("b", PATIENT);
        older.commit();

        assertThatThrownBy(younger::get).hasMessageContaining("Deadlock");
        eventually().untilAsserted(() -> assertThat(notes.committed).containsExactly("a", "b"));
    }

    @Test
    void closingTheClientFinishesTheWorkThatIsDue() {
        for (int i = 0; i < 50; i++) {
            tenon.run(() -> notes.send("note"));
        }

        tenon.close();

        assertThat(notes.committed).hasSize(50);
        assertThatThrownBy(tenon::begin).hasMessageContaining("closed");
    }

    @Test
    void theLargestMessagesTravelWhole() {
        String body = "x".repeat(Formats.MAX_PAYLOAD_BYTES);

        tenon.run(() -> {
            notes.send(body);
            notes.send(body);
        });

        eventually().until(() -> notes.committed.equals(List.of(body, body)));
        assertThatThrownBy(() -> tenon.run(() -> notes.send(body + "x"))).hasMessageContaining("above the limit");
    }
}
