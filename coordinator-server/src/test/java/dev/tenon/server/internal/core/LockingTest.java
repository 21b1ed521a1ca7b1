package dev.tenon.server.internal.core;

import static dev.tenon.proto.internal.Wire.Claim.Manner.HOLDING_ROWS;
import static dev.tenon.proto.internal.Wire.Claim.Manner.NO_WAIT;
import static dev.tenon.proto.internal.Wire.Claim.Manner.QUEUE;
import static dev.tenon.proto.internal.Wire.Claim.Manner.RESERVE;
import static dev.tenon.proto.internal.Wire.Decision.COMMITTED;
import static dev.tenon.proto.internal.Wire.Decision.ROLLED_BACK;
import static dev.tenon.proto.internal.Wire.LockMode.CHECK;
import static dev.tenon.proto.internal.Wire.LockMode.EXCLUSIVE;
import static dev.tenon.proto.internal.Wire.LockMode.SHARED;
import static dev.tenon.server.internal.core.Requests.about;
import static dev.tenon.server.internal.core.Requests.claim;
import static dev.tenon.server.internal.core.Requests.commit;
import static dev.tenon.server.internal.core.Requests.enlist;
import static dev.tenon.server.internal.core.Requests.message;
import static dev.tenon.server.internal.core.Requests.rollback;
import static dev.tenon.server.internal.core.Requests.serve;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tenon.proto.internal.RawXid;
import dev.tenon.proto.internal.Wire;
import java.util.List;
import org.junit.jupiter.api.Test;

class LockingTest extends CoreDriver {
    private final RawXid first = begin();
    private final RawXid second = begin();
    private final RawXid third = begin();

    @Test
    void aLockIsReentrantAndItsRefusalNamesTableKeyAndHolder() {
        write(first, "42");

        assertThat(write(first, "42").result()).isEqualTo("ok");
        RecordingCaller refused = write(second, "7", "42");
        assertThat(refused.result()).isEqualTo("LOCK_BUSY");
        assertThat(refused.message()).contains("account", "42", first.toString());
        assertThat(write(third, "7").result()).isEqualTo("ok");
    }

    @Test
    void waitersAreGrantedInTheOrderOfArrivalAtEachCommitDecision() {
        write(first, "1");
        RecordingCaller early = lock(third, RESERVE, EXCLUSIVE, "1");
        RecordingCaller late = lock(second, RESERVE, EXCLUSIVE, "1");

        send(commit(first));
        assertThat(List.of(early.result(), late.result())).containsExactly("ok", "waiting");
        assertThat(write(begin(), "1").result()).isEqualTo("LOCK_BUSY");
        assertThat(write(third, "1").result()).isEqualTo("ok");
        send(commit(third));
        assertThat(late.result()).isEqualTo("ok");
    }

    @Test
    void aClaimOfManyKeysIsNotStarvedByNewcomers() {
        write(first, "1");
        RecordingCaller both = lock(second, RESERVE, EXCLUSIVE, "1", "2");

        assertThat(write(third, "2").result()).isEqualTo("LOCK_BUSY");
        assertThat(write(first, "2").result()).isEqualTo("ok");
        send(commit(first));
        assertThat(both.result()).isEqualTo("ok");
    }

    @Test
    void aRollbackFailsWaitersThatHoldRowsAndKeepsTheLockUntilTheUndoIsDone() {
        RecordingCaller database = send(serve("db"));
        write(first, "1");
        RecordingCaller holdingRows = write(second, "db", HOLDING_ROWS, "1");
        RecordingCaller reserving = lock(third, RESERVE, EXCLUSIVE, "1");

        send(rollback(first, 0));
        assertThat(holdingRows.result()).isEqualTo("HOLDER_ROLLING_BACK");
        assertThat(write(second, "db", HOLDING_ROWS, "1").result()).isEqualTo("HOLDER_ROLLING_BACK");
        assertThat(reserving.result()).isEqualTo("waiting");
        finish(database);
        assertThat(reserving.result()).isEqualTo("ok");
    }

    @Test
    void aReservationYieldsToACallerThatHoldsTheRow() {
        lock(first, RESERVE, EXCLUSIVE, "1");

        assertThat(write(second, "db", HOLDING_ROWS, "1").result()).isEqualTo("ok");
        assertThat(write(first, "1").result()).isEqualTo("LOCK_BUSY");
    }

    @Test
    void aWaitingLocalCommitGoesAheadOfReservationsAndIsRegisteredOnceGranted() {
        RecordingCaller database = send(serve("db"));
        write(first, "1");
        RecordingCaller reserving = lock(third, RESERVE, EXCLUSIVE, "1");
        RecordingCaller holdingRows = write(second, "db", HOLDING_ROWS, "1");

        send(commit(first));
        assertThat(List.of(holdingRows.result(), reserving.result())).containsExactly("ok", "waiting");
        finish(database);
        send(rollback(second, 0));
        assertThat(finish(database).getItemsCount()).isOne();
    }

    @Test
    void aCycleAcrossResourcesFailsItsYoungestMemberAtOnce() {
        RecordingCaller database = send(serve("other"));
        write(first, "db", NO_WAIT, "A");
        write(second, "other", NO_WAIT, "B");
        RecordingCaller younger = write(second, "db", QUEUE, "A");
        RecordingCaller older = write(first, "other", QUEUE, "B");

        assertThat(younger.result()).isEqualTo("DEADLOCK");
        assertThat(younger.message()).contains("account", "A", first.toString());
        finish(database);
        assertThat(older.result()).isEqualTo("ok");
        assertThat(send(commit(first)).decision()).isEqualTo(COMMITTED);
    }

    @Test
    void twoSharersThatBothUpgradeAreADeadlock() {
        lock(first, QUEUE, SHARED, "parent");
        assertThat(lock(second, QUEUE, SHARED, "parent").result()).isEqualTo("ok");
        RecordingCaller older = lock(first, QUEUE, EXCLUSIVE, "parent");

        assertThat(lock(second, QUEUE, EXCLUSIVE, "parent").result()).isEqualTo("DEADLOCK");
        assertThat(older.result()).isEqualTo("ok");
    }

    @Test
    void aCheckWaitsForWritesOnlyAndLeavesNothingBehind() {
        write(first, "written");
        lock(first, RESERVE, EXCLUSIVE, "reserved");
        assertThat(lock(second, NO_WAIT, CHECK, "reserved", "free").result()).isEqualTo("ok");
        RecordingCaller check = lock(second, HOLDING_ROWS, CHECK, "written");
        assertThat(check.result()).isEqualTo("waiting");

        send(commit(first));
        assertThat(check.result()).isEqualTo("ok");
        assertThat(replicas.leader.census().getLocks()).isZero();
        assertThat(replicas.leader.census().getLiveTransactions()).isOne();
    }

    @Test
    void aWaitEndsAtItsLimitWhenItsCallerGivesUpAndWhenItsTransactionIsDecided() {
        write(first, "1");
        RecordingCaller timedOut = lock(begin(), QUEUE, EXCLUSIVE, "1");
        pass(999);
        RecordingCaller givenUp = send(enlist(second, 0, claim(77, "db", QUEUE, EXCLUSIVE, "1")));
        RecordingCaller decided = lock(third, QUEUE, EXCLUSIVE, "1");
        assertThat(timedOut.result()).isEqualTo("waiting");

        pass(1);
        send(about(second).setRelease(Wire.Release.newBuilder().addClaimIds(77)));
        send(rollback(third, 0));
        assertThat(timedOut.result()).isEqualTo("LOCK_TIMEOUT");
        assertThat(timedOut.message()).contains(first.toString());
        assertThat(givenUp.result()).isEqualTo("LOCK_TIMEOUT");
        assertThat(decided.decision()).isEqualTo(ROLLED_BACK);
        assertThat(replicas.leader.census().getLockWaits()).isZero();
    }

    @Test
    void aWaiterKeepsItsPlaceThroughAFailover() {
        write(first, "1");
        Wire.Request.Builder early = enlist(second, 0, claim(id(), "db", RESERVE, EXCLUSIVE, "1"));
        send(early);
        failOver(ServerLimits.DEFAULTS);
        RecordingCaller late = lock(third, RESERVE, EXCLUSIVE, "1");
        RecordingCaller repeated = send(early);

        send(commit(first));
        assertThat(List.of(repeated.result(), late.result())).containsExactly("ok", "waiting");
    }

    @Test
    void aResourceThatIsOfflineKeepsOnlyItsOwnRowsLocked() {
        RecordingCaller database = send(serve("db"));
        write(first, "db", NO_WAIT, "1");
        write(first, "offline", NO_WAIT, "1");
        send(rollback(first, 0));
        finish(database);

        assertThat(write(second, "db", NO_WAIT, "1").result()).isEqualTo("ok");
        assertThat(write(second, "offline", NO_WAIT, "1").result()).isEqualTo("LOCK_BUSY");
    }

    @Test
    void aLockKeptForALaneOutlastsTheCommitDecision() {
        RecordingCaller publisher = send(serve("kafka"));
        Wire.Claim offsets = claim(id(), "kafka", QUEUE, EXCLUSIVE, "p0").toBuilder()
                .setKeepForLane("offsets")
                .build();
        send(enlist(first, 0, offsets));
        send(commit(first, message(id(), "kafka", "offsets", "5")));
        RecordingCaller next = send(enlist(second, 0, offsets));
        assertThat(next.result()).isEqualTo("waiting");

        finish(publisher);
        assertThat(next.result()).isEqualTo("ok");
    }

    @Test
    void aLockKeptForALaneOutlastsTheUndoOnOtherResources() {
        RecordingCaller database = send(serve("db"));
        Wire.Claim offsets = claim(id(), "kafka", QUEUE, EXCLUSIVE, "p0").toBuilder()
                .setKeepForLane("offsets")
                .build();
        send(enlist(first, 0, offsets));
        write(first, "1");
        RecordingCaller next = send(enlist(second, 0, offsets));

        send(rollback(first, 0));
        assertThat(next.result()).isEqualTo("waiting");

        finish(database);
        assertThat(next.result()).isEqualTo("ok");
    }
}
