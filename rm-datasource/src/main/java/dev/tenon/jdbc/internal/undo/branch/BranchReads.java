package dev.tenon.jdbc.internal.undo.branch;

import dev.tenon.client.internal.ReadSink;
import dev.tenon.jdbc.internal.read.ReadPlanner;
import dev.tenon.jdbc.internal.schema.RowChange;
import dev.tenon.jdbc.internal.undo.capture.SessionView;
import java.util.List;

/** Where the reads of a branch go, whichever thread ends its local transaction. */
interface BranchReads {
    BranchReads NONE = new BranchReads() {};

    static BranchReads of(ReadPlanner planner, SessionView view, ReadSink sink) {
        return new BranchReads() {
            @Override
            public void dropped(List<RowChange> changes, long since) {
                planner.dropped(view, changes, since, sink);
            }

            @Override
            public void beforeLocalCommit() {
                sink.beforeLocalCommit();
            }
        };
    }

    /** As {@link ReadPlanner#dropped}. */
    default void dropped(List<RowChange> changes, long since) {}

    /** As {@link ReadSink#beforeLocalCommit}. */
    default void beforeLocalCommit() {}
}
