package dev.tenon.bench.load;

import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.LongAdder;
import org.apache.seata.core.context.RootContext;
import org.apache.seata.core.model.BranchStatus;
import org.apache.seata.core.model.BranchType;
import org.apache.seata.core.model.Resource;
import org.apache.seata.core.rpc.netty.RmNettyRemotingClient;
import org.apache.seata.rm.DefaultResourceManager;
import org.apache.seata.rm.datasource.DataSourceManager;

/** What {@link TenonBranches} does, on Seata. It replaces Seata's resource manager, so it needs a JVM to itself. */
final class SeataBranches implements Application {
    private static final List<String> RESOURCES = List.of("first", "second");

    private final AtomicLong lastKey = new AtomicLong();
    private final LongAdder committed = new LongAdder();
    private final LongAdder finishedBranches = new LongAdder();
    private final Coordination seata;
    private final Counting manager;

    private record Named(String getResourceId) implements Resource {
        @Override
        public String getResourceGroupId() {
            return "bench";
        }

        @Override
        public BranchType getBranchType() {
            return BranchType.AT;
        }
    }

    private final class Counting extends DataSourceManager {
        @Override
        public BranchStatus branchCommit(BranchType type, String xid, long branch, String resource, String data) {
            finishedBranches.increment();
            return BranchStatus.PhaseTwo_Committed;
        }

        @Override
        public BranchStatus branchRollback(BranchType type, String xid, long branch, String resource, String data) {
            return BranchStatus.PhaseTwo_Rollbacked;
        }
    }

    SeataBranches(Fixture fixture) {
        seata = new SeataCoordination(fixture);
        manager = new Counting();
        DefaultResourceManager.mockResourceManager(BranchType.AT, manager);
        for (String resource : RESOURCES) {
            manager.getManagedResources().put(resource, new Named(resource));
            RmNettyRemotingClient.getInstance().registerResource("bench", resource);
        }
    }

    @Override
    public void transact() throws Exception {
        String lock = "account:" + lastKey.incrementAndGet();
        seata.run(() -> {
            for (String resource : RESOURCES) {
                manager.branchRegister(BranchType.AT, resource, null, RootContext.getXID(), null, lock);
            }
        });
        committed.increment();
    }

    @Override
    public long unfinished() {
        return committed.sum() - finishedBranches.sum() / RESOURCES.size();
    }

    @Override
    public Optional<String> audit() {
        return Application.expect("committed branches", committed.sum() * RESOURCES.size(), finishedBranches.sum());
    }
}
