package dev.tenon.tcc.internal;

import dev.tenon.client.Xid;
import java.sql.Connection;

/** What one step of an action works with. Applications see it as a {@code TccBranch}. */
public record RunningStep(Connection connection, String key, Xid xid) {
    RunningStep(BranchId branch, Connection connection) {
        this(
                new StepConnection(connection).proxy(),
                branch.key(),
                Xid.parse(branch.xid().toString()));
    }
}
