package dev.tenon.server.internal.core;

import static dev.tenon.proto.internal.Wire.Decision.COMMITTED;
import static dev.tenon.proto.internal.Wire.Decision.EXPIRED;
import static dev.tenon.proto.internal.Wire.Decision.ROLLED_BACK;
import static dev.tenon.proto.internal.Wire.Decision.UNDECIDED;
import static dev.tenon.server.internal.core.Requests.branch;
import static dev.tenon.server.internal.core.Requests.commit;
import static dev.tenon.server.internal.core.Requests.enlist;
import static dev.tenon.server.internal.core.Requests.leave;
import static dev.tenon.server.internal.core.Requests.message;
import static dev.tenon.server.internal.core.Requests.query;
import static dev.tenon.server.internal.core.Requests.rollback;
import static dev.tenon.server.internal.core.Requests.serve;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tenon.proto.internal.Log;
import dev.tenon.proto.internal.RawXid;
import dev.tenon.proto.internal.Wire;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;

class DecisionTest extends CoreDriver {
    private static final long HOUR = Duration.ofHours(1).toMillis();

    @Test
    void theFirstDecisionStandsWhateverIsAskedLater() {
        RawXid committed = begin();
        RawXid rolledBack = begin();
        write(committed, "1");
        send(commit(committed));
        send(rollback(rolledBack, 0));
        failOver(ServerLimits.DEFAULTS);

        assertThat(send(rollback(committed, 0)).decision()).isEqualTo(COMMITTED);
        assertThat(send(commit(committed)).decision()).isEqualTo(COMMITTED);
        assertThat(send(commit(rolledBack)).decision()).isEqualTo(ROLLED_BACK);
    }

    @Test
    void theDeadlineRollsBackEvenAnXidThatNoCommandHasNamed() {
        RawXid known = begin();
        RawXid unnamed = begin();
        write(known, "1");
        pass(TIMEOUT - 1);
        assertThat(status(known).getDecision()).isEqualTo(UNDECIDED);
        assertThat(status(unnamed).getDecision()).isEqualTo(UNDECIDED);

        pass(1);
        for (RawXid xid : List.of(known, unnamed)) {
            assertThat(send(commit(xid)).decision()).isEqualTo(ROLLED_BACK);
            assertThat(status(xid).getCause()).isEqualTo(Wire.Cause.TIMED_OUT);
        }
    }

    @Test
    void aBranchIsRefusedAfterTheEndAndAfterTheOutcomeHasAgedOut() {
        RawXid xid = begin();
        send(commit(xid));
        assertThat(write(xid, "1").result()).isEqualTo("ALREADY_DECIDED");

        pass(TIMEOUT + HOUR);
        assertThat(status(xid).getDecision()).isEqualTo(COMMITTED);
        pass(60_000);
        assertThat(status(xid).getDecision()).isEqualTo(EXPIRED);
        assertThat(write(xid, "1").result()).isEqualTo("ALREADY_DECIDED");
        assertThat(replicas.storage.count("TPKOL")).isZero();
    }

    @Test
    void aLongerRetentionDoesNotTurnADeletedCommitIntoARollback() {
        RawXid xid = begin();
        send(commit(xid));
        pass(2 * HOUR);

        failOver(ServerLimits.DEFAULTS.withOutcomeRetention(Duration.ofDays(30)));
        assertThat(status(xid).getDecision()).isEqualTo(EXPIRED);
    }

    @Test
    void aTransactionThatFinishesLateKeepsItsOutcomeForTheWholeRetention() {
        RawXid xid = begin();
        write(xid, "1");
        send(commit(xid));
        pass(5 * HOUR);
        finish(send(serve("db")));

        pass(HOUR - 1);
        assertThat(status(xid).getDecision()).isEqualTo(COMMITTED);
        pass(120_000);
        assertThat(status(xid).getDecision()).isEqualTo(EXPIRED);
    }

    @Test
    void aLongerRetentionDoesNotTurnACommitThatFinishedLateIntoARollback() {
        RawXid xid = begin();
        write(xid, "1");
        send(commit(xid));
        pass(TIMEOUT + HOUR * 2 / 3);
        finish(send(serve("db")));
        failOver(ServerLimits.DEFAULTS.withOutcomeRetention(Duration.ofHours(24)));

        pass(23 * HOUR + 120_000);
        assertThat(status(xid).getDecision()).isEqualTo(COMMITTED);
        pass(HOUR);
        assertThat(status(xid).getDecision()).isEqualTo(EXPIRED);
        assertThat(replicas.storage.count("TPKOL")).isZero();
    }

    @Test
    void timeNeverRunsBack() {
        RawXid xid = begin();
        pass(TIMEOUT);
        assertThat(status(xid).getDecision()).isEqualTo(ROLLED_BACK);

        pass(-HOUR);
        assertThat(send(commit(xid)).decision()).isEqualTo(ROLLED_BACK);
    }

    @Test
    void aCommitWaitsForAnOpenJoinAndTakesItsMessages() {
        RecordingCaller producer = send(serve("mq"));
        RawXid xid = begin();
        send(enlist(xid, 5, null, branch(id(), "db")));
        RecordingCaller commit = send(commit(xid));
        assertThat(commit.result()).isEqualTo("waiting");

        send(leave(xid, 5, message(id(), "mq", "", "hello")));
        assertThat(commit.decision()).isEqualTo(COMMITTED);
        assertThat(bodies(finish(producer))).containsExactly("hello");
    }

    @Test
    void aJoinThatNeverClosesRollsTheCommitBack() {
        RawXid xid = begin();
        send(enlist(xid, 5, null, branch(id(), "db")));
        RecordingCaller commit = send(commit(xid));

        pass(500);
        assertThat(commit.decision()).isEqualTo(ROLLED_BACK);
        assertThat(status(xid).getCause()).isEqualTo(Wire.Cause.JOIN_LEFT_OPEN);
    }

    @Test
    void aRepeatedLeaveSucceedsOnlyIfTheCommitCountedIt() {
        RawXid xid = begin();
        send(leave(xid, 5));
        assertThat(send(enlist(xid, 5, null, branch(id(), "db"))).result()).isEqualTo("INVALID");
        send(commit(xid));

        assertThat(send(leave(xid, 5)).result()).isEqualTo("ok");
        assertThat(send(leave(xid, 6, message(id(), "mq", "", "late"))).result())
                .isEqualTo("ALREADY_DECIDED");
    }

    @Test
    void anotherClustersXidIsRefused() {
        RawXid foreign = new RawXid(now + TIMEOUT, ReplicaPair.CLUSTER + 1, 1, 1);

        assertThat(write(foreign, "1").result()).isEqualTo("OTHER_CLUSTER");
        assertThat(send(query(foreign)).result()).isEqualTo("OTHER_CLUSTER");
    }

    @Test
    void anEntryOfANewerFormatIsNotApplied() {
        Log.Entry newer = Log.Entry.newBuilder().setVersion(99).build();

        assertThatThrownBy(() -> replicas.leader.apply(newer)).isInstanceOf(NewerFormatException.class);
    }
}
