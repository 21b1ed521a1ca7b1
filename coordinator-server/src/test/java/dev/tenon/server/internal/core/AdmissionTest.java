package dev.tenon.server.internal.core;

import static dev.tenon.proto.internal.Wire.Claim.Manner.NO_WAIT;
import static dev.tenon.proto.internal.Wire.Decision.COMMITTED;
import static dev.tenon.proto.internal.Wire.Decision.ROLLED_BACK;
import static dev.tenon.server.internal.core.Requests.branch;
import static dev.tenon.server.internal.core.Requests.commit;
import static dev.tenon.server.internal.core.Requests.enlist;
import static dev.tenon.server.internal.core.Requests.message;
import static dev.tenon.server.internal.core.Requests.serve;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tenon.proto.internal.RawXid;
import dev.tenon.proto.internal.Wire;
import dev.tenon.server.internal.core.ServerLimits.Limit;
import java.time.Duration;
import org.junit.jupiter.api.Test;

class AdmissionTest extends CoreDriver {
    @Test
    void aNameBelongsToOneIdentityUntilItIsRetired() {
        RawXid xid = begin();
        RecordingCaller original = send(serve("db"));
        write(xid, "1");
        Wire.Request.Builder clone = serve("db");
        clone.getServeBuilder().getResourceBuilder().setIdentity("another database");
        Wire.Request.Builder retire =
                Wire.Request.newBuilder().setRetire(Wire.Retire.newBuilder().setResource("db"));

        assertThat(send(clone).result()).isEqualTo("RESOURCE_CONFLICT");
        assertThat(send(retire).result()).isEqualTo("RESOURCE_CONFLICT");
        send(commit(xid));
        finish(original);
        assertThat(send(retire).result()).isEqualTo("ok");
        assertThat(send(clone).result()).isEqualTo("ok");
        assertThat(write(begin(), "1").result()).isEqualTo("RESOURCE_CONFLICT");
    }

    @Test
    void liveTransactionsAreLimitedButThoseUnderWayGoOn() {
        limit(Limit.MAX_LIVE_TRANSACTIONS, 1);
        RawXid underWay = begin();
        write(underWay, "1");

        assertRefused(write(begin(), "2"), "max-live-transactions (1)");
        assertThat(write(underWay, "2").result()).isEqualTo("ok");
    }

    @Test
    void branchesAreLimitedAndARefusalAtTheCommitRollsBack() {
        limit(Limit.MAX_BRANCHES_PER_TRANSACTION, 1);
        RawXid xid = begin();
        write(xid, "1");

        assertRefused(write(xid, "2"), "max-branches-per-transaction (1)");
        assertThat(send(commit(xid, message(id(), "mq", "", "m"))).decision()).isEqualTo(ROLLED_BACK);
        assertThat(status(xid).getReason()).contains("max-branches-per-transaction");
    }

    @Test
    void locksAreLimitedForEachTransactionAndInAll() {
        failOver(ServerLimits.DEFAULTS.with(Limit.MAX_LOCKS_PER_TRANSACTION, 2).with(Limit.MAX_LOCKS, 3));

        assertRefused(write(begin(), "1", "2", "3"), "max-locks-per-transaction (2)");
        assertThat(write(begin(), "1", "2").result()).isEqualTo("ok");
        assertRefused(write(begin(), "3", "4"), "max-locks (3)");
    }

    @Test
    void aFullBacklogRefusesWorkOnThatResourceAlone() {
        limit(Limit.MAX_BACKLOG_PER_RESOURCE, 1);
        send(commit(begin(), branch(id(), "offline")));

        assertRefused(write(begin(), "offline", NO_WAIT, "1"), "max-backlog-per-resource (1)");
        assertThat(write(begin(), "1").result()).isEqualTo("ok");
    }

    @Test
    void resourcesAndTimeoutsAreLimited() {
        limit(Limit.MAX_RESOURCES, 1);
        send(serve("db"));

        assertRefused(send(serve("second")), "max-resources (1)");
        assertRefused(
                write(new RawXid(now + Duration.ofDays(1).toMillis(), ReplicaPair.CLUSTER, 1, 1), "1"), "max-timeout");
    }

    @Test
    void whatAClientOfWireVersionOnePublishesTogetherMustFitInOneFrame() {
        RawXid xid = begin();
        Wire.Branch.Builder branch =
                message(0, "kafka", "p", "x".repeat(4 << 20)).toBuilder().clearMessage();
        send(enlist(xid, 0, null, branch.setId(id()).build()));

        assertRefused(send(enlist(xid, 0, null, branch.setId(id()).build())), "bytes published together");
    }

    @Test
    void aFullDiskRefusesNewBranchesAndStillFinishesOldOnes() {
        RawXid xid = begin();
        write(xid, "1");
        replicas.lowDisk = true;

        assertRefused(write(begin(), "2"), "min-free-disk-mb");
        assertThat(send(commit(xid)).decision()).isEqualTo(COMMITTED);
        replicas.lowDisk = false;
        assertThat(write(begin(), "2").result()).isEqualTo("ok");
    }

    private void limit(Limit limit, int value) {
        failOver(ServerLimits.DEFAULTS.with(limit, value));
    }

    private static void assertRefused(RecordingCaller call, String limit) {
        assertThat(call.result()).isEqualTo("LIMIT");
        assertThat(call.message()).contains(limit);
    }
}
