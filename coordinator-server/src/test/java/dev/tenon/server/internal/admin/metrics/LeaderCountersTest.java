package dev.tenon.server.internal.admin.metrics;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tenon.proto.internal.RawXid;
import dev.tenon.proto.internal.Wire;
import dev.tenon.server.internal.core.Caller;
import dev.tenon.server.internal.core.CoreEvent;
import dev.tenon.server.internal.core.Submission;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;

class LeaderCountersTest {
    private final RawXid xid = new RawXid(1, 1, 1, 1);
    private final LeaderCounters counters = new LeaderCounters();

    @Test
    void aDecidersWaitForALockIsALockWait() {
        waitThen(true, new CoreEvent.WaitEnded(xid, 5, null), new CoreEvent.Delegated(xid), new CoreEvent.Changed(xid));

        assertThat(Arrays.stream(counters.lockWait.counts()).sum()).isOne();
        assertThat(Arrays.stream(counters.commitWait.counts()).sum()).isZero();
    }

    @Test
    void aWaitForAJoinOrAWriterEndsAtTheDelegation() {
        waitThen(false, new CoreEvent.Delegated(xid));

        assertThat(Arrays.stream(counters.commitWait.counts()).sum()).isOne();
    }

    private void waitThen(boolean mayRefuse, CoreEvent... later) {
        Wire.Request.Builder request = Wire.Request.newBuilder().setXid(xid.toByteString());
        request.getCommitBuilder().getDeciderBuilder().setMayRefuse(mayRefuse);
        counters.applied(List.of(Submission.of(new Absent(), request.build())), List.of(new CoreEvent.Waiting(0)), 0);
        counters.applied(List.of(), List.of(later), 0);
    }

    private static final class Absent implements Caller {
        @Override
        public void respond(Submission submission, Wire.Response response) {}

        @Override
        public boolean isPresent() {
            return false;
        }

        @Override
        public void dismiss() {}
    }
}
