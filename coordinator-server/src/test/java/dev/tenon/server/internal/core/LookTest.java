package dev.tenon.server.internal.core;

import static dev.tenon.server.internal.core.Requests.looked;
import static dev.tenon.server.internal.core.Requests.notice;
import static dev.tenon.server.internal.core.Requests.serve;
import static dev.tenon.server.internal.core.Requests.spanning;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tenon.proto.internal.RawXid;
import dev.tenon.proto.internal.Wire;
import dev.tenon.server.internal.core.CoreDriver.RecordingCaller;
import org.junit.jupiter.api.Test;

/** What decides a delegated transaction, and when the leader has a client look for its marker. */
class LookTest extends CoreDriver {
    private static final long MARKER = 777;

    private final RawXid xid = begin();
    private final RecordingCaller database = send(serve("db"));

    @Test
    void theNoticeCommitsAndTheMarkerIsThenDeleted() {
        assertThat(send(spanning(xid, MARKER)).response.getDelegated()).isTrue();
        assertThat(database.leases).isEmpty();

        send(notice(xid, MARKER));

        Wire.Lease deletion = finish(database);
        assertThat(deletion.getCommit()).isTrue();
        assertThat(deletion.getItems(0).getBranchId()).isEqualTo(MARKER);
        assertThat(status(xid).getDecision()).isEqualTo(Wire.Decision.COMMITTED);
        assertThat(status(xid).getPhaseTwo()).isEqualTo(Wire.PhaseTwo.DONE);
        pass(TIMEOUT);
        assertThat(database.leases).isEmpty();
    }

    @Test
    void aLookThatFindsNothingRollsBackAndLeavesNoMarkerToDelete() {
        send(spanning(xid, MARKER));
        pass(999);
        assertThat(database.leases).isEmpty();
        pass(1);
        Wire.Lease look = database.leases.remove();
        assertThat(look.getLook()).isTrue();

        report(looked(look, false));

        assertThat(status(xid).getCause()).isEqualTo(Wire.Cause.MARKER_MISSING);
        assertThat(status(xid).getPhaseTwo()).isEqualTo(Wire.PhaseTwo.DONE);
        assertThat(database.leases).isEmpty();
    }
}
