package dev.tenon.server.internal.core;

import static dev.tenon.server.internal.core.Requests.claim;
import static dev.tenon.server.internal.core.Requests.commit;
import static dev.tenon.server.internal.core.Requests.enlist;
import static dev.tenon.server.internal.core.Requests.message;
import static dev.tenon.server.internal.core.Requests.notice;
import static dev.tenon.server.internal.core.Requests.overrule;
import static dev.tenon.server.internal.core.Requests.serve;
import static dev.tenon.server.internal.core.Requests.spanning;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tenon.proto.internal.RawXid;
import dev.tenon.proto.internal.Wire;
import dev.tenon.proto.internal.Wire.Claim.Manner;
import dev.tenon.proto.internal.Wire.LockMode;
import dev.tenon.server.internal.core.CoreDriver.RecordingCaller;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A delegated transaction has its place in the lanes before it has its decision. "kafka" is sequenced. */
class DelegatedLaneTest extends CoreDriver {
    private static final long MARKER = 777;

    private final RawXid first = begin();
    private final RawXid second = begin();

    @ParameterizedTest
    @ValueSource(strings = {"mq", "kafka"})
    void neitherAnOvertakingNoticeNorALaterCommitPassesAnEarlierRequest(String broker) {
        send(spanning(first, MARKER, message(id(), broker, "a", "first")));
        send(spanning(second, MARKER, message(id(), broker, "a", "second")));
        send(commit(begin(), message(id(), broker, "a", "third")));
        send(notice(second, MARKER));
        send(commit(begin(), message(id(), broker, "b", "other lane"), message(id(), broker, "", "no lane")));
        failOver(ServerLimits.DEFAULTS);
        RecordingCaller server = send(serve(broker));

        assertThat(bodies(finish(server))).containsExactly("other lane", "no lane");
        assertThat(server.leases).isEmpty();
        send(notice(first, MARKER));

        assertThat(bodies(server.leases.remove())).containsExactly("first", "second", "third");
        failOver(ServerLimits.DEFAULTS);
        assertThat(bodies(send(serve(broker)).leases.remove())).containsExactly("first", "second", "third");
    }

    @ParameterizedTest
    @ValueSource(strings = {"mq", "kafka"})
    void aRollbackOpensTheLane(String broker) {
        RecordingCaller server = send(serve(broker));
        send(spanning(first, MARKER, message(id(), broker, "a", "first")));
        send(commit(second, message(id(), broker, "a", "second")));
        assertThat(server.leases).isEmpty();

        send(overrule(first, false));

        assertThat(server.leases)
                .filteredOn(Wire.Lease::getCommit)
                .flatMap(CoreDriver::bodies)
                .containsExactly("second");
    }

    @Test
    void aSequencedTransactionBehindADelegatedOneIsNotSplit() {
        RecordingCaller server = send(serve("kafka"));
        send(spanning(first, MARKER, message(id(), "kafka", "a", "first")));
        send(commit(second, message(id(), "kafka", "a", "behind"), message(id(), "kafka", "b", "beside")));
        assertThat(server.leases).isEmpty();

        send(notice(first, MARKER));

        assertThat(bodies(finish(server))).containsExactly("first", "behind", "beside");
    }

    @Test
    void aWithdrawnMessageHoldsNothingBack() {
        RecordingCaller server = send(serve("mq"));
        Wire.Request.Builder request = spanning(first, MARKER, message(5, "mq", "a", "withdrawn"));
        request.getCommitBuilder().getClosingBuilder().addWithdrawn(5);
        send(request);

        send(commit(second, message(id(), "mq", "a", "second")));

        assertThat(bodies(finish(server))).containsExactly("second");
        assertThat(progress(first, 5)).isEqualTo(Wire.BranchProgress.OVER);
    }

    @Test
    void aPlainSendIsToldToWaitForADelegatedMessage() {
        send(enlist(first, 0, null, message(5, "mq", "a", "first")));
        assertThat(progress(first, 5)).isEqualTo(Wire.BranchProgress.AWAITS_DECISION);

        send(spanning(first, MARKER));

        assertThat(progress(first, 5)).isEqualTo(Wire.BranchProgress.AWAITS_COMMIT);
    }

    @Test
    void aLockThatIsKeptForALaneOutlastsTheNotice() {
        RecordingCaller server = send(serve("kafka"));
        Wire.Claim kept = claim(id(), "kafka", Manner.NO_WAIT, LockMode.EXCLUSIVE, "offsets").toBuilder()
                .setKeepForLane("a")
                .build();
        send(enlist(first, 0, kept));
        send(spanning(first, MARKER, message(id(), "kafka", "a", "offsets")));

        send(notice(first, MARKER));

        assertThat(write(second, "kafka", Manner.NO_WAIT, "offsets").result()).isEqualTo("LOCK_BUSY");
        finish(server);
        assertThat(write(second, "kafka", Manner.NO_WAIT, "offsets").result()).isEqualTo("ok");
    }

    private Wire.BranchProgress progress(RawXid xid, long branchId) {
        Wire.QueryBranches.Builder query = Wire.QueryBranches.newBuilder();
        query.addBranchesBuilder().setXid(xid.toByteString()).setId(branchId);
        return send(Wire.Request.newBuilder().setQueryBranches(query)).response.getProgress(0);
    }
}
